// SPDX-License-Identifier: BSD-3-Clause
/* What every ring does while it runs: lend, repost, notice a shortage, and restart. */
#include "ring/ring.h"

#include "util.h"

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

void ring_check(struct ring *ring, uint32_t limit)
{
	if (ring->ops->reached(ring, limit - ring->margin))
		ring->shortages++;
}

uint32_t ring_borrow(struct ring *ring, struct sniffer_packet *packets)
{
	const uint32_t limit = ring->posted;
	const uint32_t lent = ring->consumed + ring->slots - limit;
	uint32_t count;

	if (unlikely(ring->stalled)) {
		/* Whatever arrived since it stopped is gone. */
		ring->shortages++;
		ring->broken = ring_start(ring);
		return 0;
	}
	if (lent)
		ring->broken = post(ring, lent);
	count = ring->ops->take(ring, packets);
	/* After the doorbell: the reader could be held up between a check and it. */
	if (lent)
		ring_check(ring, limit);
	return count;
}
