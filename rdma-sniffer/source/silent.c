// SPDX-License-Identifier: BSD-3-Clause
/*
 * Sources with no packets of their own: for statistics alone, and for a Chelsio port whose traces
 * arrive through another's.
 */
#include "base/message.h"
#include "source/source.h"

static int open_for_statistics(struct source *source, const struct source_request *request,
			       struct sniffer_message *message)
{
	(void)request, (void)message;
	fail(&source->failure,
	     "%s was opened with a snapshot length of 1, which gives statistics alone; use a "
	     "longer one",
	     source->port.name);
	return 0;
}

static int open_tracers(struct source *source, const struct source_request *request,
			struct sniffer_message *message)
{
	(void)request;
	return keeper_start(&source->keeper, KEEPER_CHELSIO, &source->port, NULL, message);
}

static void close_source(struct source *source, bool inherited)
{
	(void)source, (void)inherited;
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

const struct source_ops statistics_source = {
	.size = sizeof(struct source),
	.open = open_for_statistics,
	.close = close_source,
	.take = take,
	.poll = poll_source,
};

const struct source_ops tracer_source = {
	.size = sizeof(struct source),
	.open = open_tracers,
	.close = close_source,
	.take = take,
	.poll = poll_source,
};
