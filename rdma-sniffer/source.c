// SPDX-License-Identifier: BSD-3-Clause
#include "source.h"

#include <sched.h>
#include <string.h>

#include "message.h"
#include "steering/flow.h"

static void lock(struct source *source)
{
	while (atomic_flag_test_and_set_explicit(&source->busy, memory_order_acquire))
		sched_yield();
}

static void unlock(struct source *source)
{
	atomic_flag_clear_explicit(&source->busy, memory_order_release);
}

static bool has_failed(const struct source *source)
{
	return source->failure.text[0];
}

static int open_ring(struct source *source, const struct name *name,
		     const struct sniffer_config *config, struct sniffer_message *message)
{
	const struct ring_request request = {
		.kind = name->ring,
		.exact_bytes = name->buffer,
		.min_bytes = config->min_buffer,
		.snaplen = config->snaplen,
		.stamps = source->clock.kind != SNIFFER_CLOCK_HOST,
		.immediate = config->immediate,
	};

	source->ring = ring_open(&source->adapter, &request, message);
	if (!source->ring)
		return -1;
	if (!source->ring->stamps)
		source->clock.kind = SNIFFER_CLOCK_HOST;
	if (config->clock != SNIFFER_CLOCK_BEST && config->clock != source->clock.kind)
		message_warn(message, "%s has no clock that can be read, so times are the host's",
			     source->port.name);
	return 0;
}

int source_open(struct source *source, const struct name *name, const struct sniffer_config *config,
		struct sniffer_message *message)
{
	const struct port *port = &source->port;
	const bool statistics_only = config->snaplen == 1;

	source->loss.fd = -1;
	counters_open(&source->counters, port, statistics_only);
	if (statistics_only) {
		fail(&source->failure,
		     "%s was opened with a snapshot length of 1, which gives statistics alone; "
		     "use a longer one",
		     port->name);
		return 0;
	}
	if (adapter_open(&source->adapter, port, message))
		return -1;
	clock_open(&source->clock, &source->adapter, config->clock);
	if (open_ring(source, name, config, message))
		return -1;
	loss_open(&source->loss, port);
	source->ring->ops->arm(source->ring);
	source->armed = true;
	source->flow = flow_attach(&source->adapter, source->ring->qp, message);
	if (!source->flow)
		return -1;
	if (!port_state(port).running)
		message_warn(message, "%s is down, and shows nothing until its link is up",
			     port->name);
	return 0;
}

void source_close(struct source *source)
{
	if (source->flow)
		ibv_destroy_flow(source->flow);
	if (source->ring)
		ring_close(source->ring);
	adapter_close(&source->adapter);
	loss_close(&source->loss);
	direction_free(&source->direction);
}

void source_abandon(struct source *source)
{
	adapter_abandon(&source->adapter);
	loss_close(&source->loss);
}

void source_fds(const struct source *source, int fds[SOURCE_FDS])
{
	fds[0] = source->ring ? source->adapter.channel->fd : -1;
	fds[1] = source->ring ? source->adapter.context->async_fd : -1;
}

void source_woken(struct source *source, int fd)
{
	if (fd == source->adapter.channel->fd)
		source->armed = false;
	else if (!has_failed(source))
		adapter_events(&source->adapter, &source->failure);
}

int source_borrow(struct source *source, struct sniffer_batch *batch,
		  struct sniffer_message *message)
{
	struct ring *ring = source->ring;
	uint32_t count = 0;
	bool more = false;

	if (ring && !ring->broken) {
		lock(source);
		count = ring_borrow(ring, batch->next);
		more = !count && !ring->broken && ring->ops->pending(ring);
		unlock(source);
	}
	if (ring && ring->broken && !has_failed(source))
		fail(&source->failure,
		     "%s: its queue failed and cannot be restarted: %s; see dmesg, and start the "
		     "capture again",
		     source->port.name, strerror(ring->broken));
	batch->end = batch->next + count;
	if (!count) {
		if (!has_failed(source) || more)
			return 0;
		*message = source->failure;
		return -1;
	}
	source->armed = false;
	if (ring->shortages)
		loss_track(&source->loss);
	clock_stamp(&source->clock, batch);
	direction_select(&source->direction, batch);
	return 0;
}

static enum source_state poll_ring(struct source *source)
{
	struct ring *ring = source->ring;

	if (ring->ops->pending(ring))
		return SOURCE_PENDING;
	if (source->armed)
		return SOURCE_IDLE;
	/* The event is taken only now, so the descriptor stayed readable while packets waited. */
	ring->ops->arm(ring);
	source->armed = true;
	/* Verbs promise no event for a completion that came just before the request. */
	return ring->ops->pending(ring) ? SOURCE_UNSIGNALLED : SOURCE_IDLE;
}

enum source_state source_poll(struct source *source)
{
	enum source_state state;

	if (has_failed(source))
		return SOURCE_UNSIGNALLED;
	lock(source);
	state = poll_ring(source);
	unlock(source);
	return state;
}

void source_stats(struct source *source, struct sniffer_stats *stats)
{
	struct ring *ring = source->ring;

	counters_read(&source->counters, stats);
	if (!ring)
		return;
	/* A reader that is inside the ring is about to make the same check. */
	if (!atomic_flag_test_and_set_explicit(&source->busy, memory_order_acquire)) {
		if (!ring->broken)
			ring_check(ring, ring->posted);
		unlock(source);
	}
	stats->dropped += ring->errors + loss_count(&source->loss, ring->shortages);
}
