// SPDX-License-Identifier: BSD-3-Clause
/* What every kind of source shares. */
#include "source/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "message.h"

#define KEEPER_FD (SOURCE_FDS - 1)

struct source *source_open(const struct source_ops *ops, const struct port *port,
			   const struct source_request *request, struct sniffer_message *message)
{
	struct source *source = calloc(1, ops->size);

	if (!source) {
		fail(message, "%s: cannot allocate memory", port->name);
		return NULL;
	}
	*source = (struct source){
		.ops = ops,
		.port = *port,
		.fds = { -1, -1, -1 },
		.kept = UINT32_MAX,
		.keeper.socket = -1,
		.promiscuous = -1,
		.link = port->infiniband ? SNIFFER_ERF : SNIFFER_ETHERNET,
		.decap = request->name->decap,
		.snaplen = request->config->snaplen,
	};
	if (!ops->secondary)
		counters_open(&source->counters, &source->port, source->snaplen == 1);
	if (ops->open(source, request, message)) {
		source_close(source, false);
		return NULL;
	}
	source->fds[KEEPER_FD] = source->keeper.socket;
	return source;
}

void source_close(struct source *source, bool inherited)
{
	/* First, so that the firmware never sniffs to a QP that is gone. */
	keeper_stop(&source->keeper, &source->port, inherited);
	source->ops->close(source, inherited);
	if (source->promiscuous >= 0)
		close(source->promiscuous);
	direction_free(&source->direction);
	free(source);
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
	if (source->decap)
		view_decap(batch, source->port.infiniband);
	direction_select(&source->direction, batch);
	if (source->link == SNIFFER_ERF)
		view_erf(batch, source->snaplen, &source->gap);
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
		     "%s: its keeper, " SNIFFER_KEEPER ", was stopped; start the capture again",
		     source->port.name);
	else if (source->ops->woken)
		source->ops->woken(source, source->fds[which]);
}

void source_stats(struct source *source, struct sniffer_stats *stats)
{
	if (!source->ops->secondary)
		counters_read(&source->counters, stats);
	source->ops->stats(source, stats);
}
