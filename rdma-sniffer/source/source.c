// SPDX-License-Identifier: BSD-3-Clause
/* What every kind of source shares. */
#include "source/source.h"

#include <stdlib.h>

#include "base/places.h"

#define KEEPER_FD (SOURCE_FDS - 1)

struct source *source_open(const struct source_ops *ops, const struct port *port,
			   const struct source_request *request, struct sniffer_message *message)
{
	struct source *source = calloc(1, ops->size);

	if (!source) {
		fail_for_memory(message);
		return NULL;
	}
	*source = (struct source){
		.ops = ops,
		.port = *port,
		.fds = { -1, -1, -1 },
		.kept = UINT32_MAX,
		.keeper.socket = -1,
		.link = port->infiniband ? SNIFFER_ERF : SNIFFER_ETHERNET,
		.decap = request->name->decap,
		.snaplen = request->config->snaplen,
	};
	if (!ops->secondary && counters_open(&source->counters, &source->port,
					     request->config->statistics_only, message)) {
		free(source);
		return NULL;
	}
	if (ops->open(source, request, message)) {
		source_close(source, false, &(struct sniffer_message){ 0 });
		return NULL;
	}
	return source;
}

int source_start(struct source *source, struct sniffer_message *message)
{
	if (source->ops->start && source->ops->start(source, message))
		return -1;
	source->fds[KEEPER_FD] = source->keeper.socket;
	return 0;
}

int source_close(struct source *source, bool inherited, struct sniffer_message *message)
{
	/* First, so that the firmware never sniffs to a QP that is gone. */
	const int result = keeper_stop(&source->keeper, &source->port, inherited, message);

	source->ops->close(source, inherited);
	direction_free(&source->direction);
	free(source);
	return result;
}

static void skip_partial_start(struct partial_start *partial, struct sniffer_batch *batch)
{
	struct sniffer_packet *kept = batch->next;

	if (batch->next->time >= partial->last_step) {
		partial->until = 0;
		return;
	}
	partial->last_step = partial->until;
	for (const struct sniffer_packet *packet = batch->next; packet < batch->end; packet++)
		if (packet->time < partial->from || packet->time >= partial->until)
			*kept++ = *packet;
	batch->end = kept;
	if (kept > batch->next)
		partial->until = 0;
}

int source_borrow(struct source *source, struct sniffer_batch *batch,
		  struct sniffer_message *message)
{
	batch->end = batch->next + source->ops->take(source, batch->next);
	if (batch->next == batch->end) {
		if (!source_has_failed(source) || source->ops->poll(source) != SOURCE_IDLE)
			return 0;
		*message = source->failure;
		return -1;
	}
	if (unlikely(source->partial.until))
		skip_partial_start(&source->partial, batch);
	if (source->decap)
		view_decap(batch, source->port.infiniband);
	direction_select(&source->direction, batch);
	if (source->link == SNIFFER_ERF)
		view_erf(batch, source->snaplen, source->decap, &source->gap);
	else if (source->link == SNIFFER_COOKED)
		view_ipoib(batch, &source->direction, source->ifindex);
	return 0;
}

enum source_state source_poll(struct source *source)
{
	return source_has_failed(source) ? SOURCE_UNSIGNALLED : source->ops->poll(source);
}

void source_woken(struct source *source, uint32_t which)
{
	if (source_has_failed(source))
		return;
	if (which == KEEPER_FD)
		fail(&source->failure,
		     "%s: its keeper, " KEEPER_PROGRAM ", was stopped; start the capture again",
		     source->port.name);
	else if (source->ops->woken)
		source->ops->woken(source, source->fds[which]);
}

void source_stats(struct source *source, struct sniffer_stats *stats)
{
	struct sniffer_stats own = { 0 };

	if (!source->ops->secondary)
		counters_read(&source->counters, &own, &(struct sniffer_message){ 0 });
	if (source->ops->stats)
		source->ops->stats(source, &own);
	stats->dropped += own.dropped;
	stats->certainty = MAX(stats->certainty, own.certainty);
	stats->too_long += own.too_long;
	stats->port_dropped += own.port_dropped;
	stats->port_uncounted |= own.port_uncounted;
	stats->port_packets += own.port_packets;
	stats->link_changes += own.link_changes;
}
