// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/losses.h"

void losses_start(struct losses *losses, const struct live *live, uint64_t began)
{
	*losses =
		(struct losses){ .live = live, .lock = PTHREAD_MUTEX_INITIALIZER, .began = began };
}

void losses_freeze(struct losses *losses)
{
	pthread_mutex_lock(&losses->lock);
	losses->latest = live_provenance(losses->live);
	losses->frozen = true;
	pthread_mutex_unlock(&losses->lock);
}

static struct loss_sample sample_at(const struct losses *losses, uint64_t time)
{
	for (uint64_t i = losses->count; i && losses->count - i < LOSS_CHANGES; i--)
		if (losses->changes[(i - 1) % LOSS_CHANGES].time <= time)
			return losses->changes[(i - 1) % LOSS_CHANGES];
	return (struct loss_sample){ .time = losses->began };
}

struct file_tail losses_since(struct losses *losses, uint64_t time)
{
	struct loss_sample last, first;
	struct file_tail tail = { 0 };
	struct provenance *counts = &tail.counts;

	pthread_mutex_lock(&losses->lock);
	if (!losses->frozen)
		losses->latest = live_provenance(losses->live);
	*counts = losses->latest;
	tail.until = now_ns(CLOCK_REALTIME);
	last = sample_at(losses, UINT64_MAX);
	first = sample_at(losses, time);
	if (counts->dropped.value != last.dropped ||
	    counts->port_dropped.value != last.port_dropped ||
	    counts->link_changes.value != last.link_changes)
		losses->changes[losses->count++ % LOSS_CHANGES] =
			(struct loss_sample){ tail.until, counts->dropped.value,
					      counts->port_dropped.value,
					      counts->link_changes.value };
	pthread_mutex_unlock(&losses->lock);
	tail.since = first.time;
	/* Without a counter the number stays at 1, so any later time may have had losses. */
	if (counts->certainty != SNIFFER_SOME)
		counts->dropped.value -= first.dropped;
	counts->port_dropped.value -= first.port_dropped;
	counts->link_changes.value -= first.link_changes;
	return tail;
}
