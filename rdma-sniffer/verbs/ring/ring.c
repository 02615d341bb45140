// SPDX-License-Identifier: BSD-3-Clause
/* What every ring does while it runs: lend, repost, notice a shortage, and restart. */
#include "verbs/ring/ring.h"

#include "base/util.h"

static int post(struct ring *ring, uint32_t count)
{
	const int error = ring->ops->post(ring, count);

	ring->posted += count;
	ring->post_slot = ring_after(ring, ring->post_slot, count);
	return error;
}

int ring_start(struct ring *ring)
{
	int error;

	ring->step = "start the receive queue";
	error = ring->ops->reset(ring);
	ring->posted = ring->consumed = ring->post_slot = ring->read_slot = 0;
	ring->stalled = false;
	return error ? error : post(ring, ring->slots);
}

static void mark_gap(struct ring *ring, uint32_t request)
{
	if (!ring->has_gap || (int32_t)(request - ring->gap) < 0)
		ring->gap = request;
	ring->has_gap = true;
}

void ring_check(struct ring *ring, uint32_t limit)
{
	if (ring->ops->reached(ring, limit - ring->margin)) {
		if (ring->ops->reached(ring, limit - 1))
			ring->ran_out = true;
		ring->shortages++;
		mark_gap(ring, limit);
	}
}

uint32_t ring_borrow(struct ring *ring, struct sniffer_packet *packets)
{
	const uint32_t limit = ring->posted;
	const uint32_t lent = ring->consumed + ring->slots - limit;
	uint32_t count;

	if (unlikely(ring->stalled)) {
		/* Whatever arrived since it stopped is gone. */
		ring->shortages++;
		ring->restarts++;
		ring->broken = ring_start(ring);
		ring->has_gap = true;
		ring->gap = 0;
		return 0;
	}
	if (lent)
		ring->broken = post(ring, lent);
	count = ring->ops->take(ring, packets);
	if (unlikely(ring->has_failure)) {
		ring->has_failure = false;
		mark_gap(ring, ring->consumed);
	}
	/* After the doorbell: the reader could be held up between a check and it. */
	if (lent)
		ring_check(ring, limit);
	return count;
}
