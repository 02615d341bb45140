// SPDX-License-Identifier: BSD-3-Clause
/*
 * A source with no packets of its own: for statistics alone, or for a Chelsio port whose traces
 * arrive through another's.
 */
#include "adapter.h"
#include "message.h"
#include "source/source.h"

struct silent {
	struct source source;
	struct adapter adapter; /* open only to hear of its link */
};

static struct adapter *adapter_of(struct source *source)
{
	return &((struct silent *)source)->adapter;
}

static int open_source(struct source *source, const struct source_request *request,
		       struct sniffer_message *message)
{
	if (source->snaplen != 1)
		return keeper_start(&source->keeper, KEEPER_CHELSIO, &source->port, NULL, message);
	fail(&source->failure,
	     "%s was opened with a snapshot length of 1, which gives statistics alone; use a "
	     "longer one",
	     source->port.name);
	if (request->config->watch_link && port_has_sniffer(&source->port))
		return adapter_open(adapter_of(source), &source->port, message);
	return 0;
}

static void close_source(struct source *source, bool inherited)
{
	(inherited ? adapter_abandon : adapter_close)(adapter_of(source));
}

static uint32_t take(struct source *source, struct sniffer_packet *packets)
{
	(void)source, (void)packets;
	return 0;
}

static enum source_state poll_source(struct source *source)
{
	(void)source;
	return SOURCE_IDLE;
}

static void add_stats(struct source *source, struct sniffer_stats *stats)
{
	struct sniffer_message unused;

	if (adapter_of(source)->context)
		adapter_events(adapter_of(source), &unused);
	stats->link_changes += adapter_of(source)->link_changes;
}

const struct source_ops silent_source = {
	.size = sizeof(struct silent),
	.open = open_source,
	.close = close_source,
	.take = take,
	.poll = poll_source,
	.stats = add_stats,
};
