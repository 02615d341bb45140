// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/losses.h"

#include <pthread.h>

#define LOSS_CHANGES 4096U

struct sample {
	uint64_t time;
	uint64_t ring;
	uint64_t port;
	uint64_t link_changes;
};

struct port_losses {
	struct drops latest;
	struct sample stated; /* by the parts so far */
	uint64_t count;
	struct sample changes[LOSS_CHANGES]; /* the newest */
};

struct losses {
	const struct live *live;
	pthread_mutex_t lock;
	bool frozen;
	uint32_t count;
	struct port_losses ports[];
};

struct losses *losses_create(const struct live *live, uint32_t ports)
{
	struct losses *losses = g_malloc0(sizeof(*losses) + ports * sizeof(struct port_losses));

	pthread_mutex_init(&losses->lock, NULL);
	losses->live = live;
	losses->count = ports;
	return losses;
}

void losses_free(struct losses *losses)
{
	pthread_mutex_destroy(&losses->lock);
	g_free(losses);
}

/* Or an earlier one, if that has been forgotten. */
static struct sample sample_at(const struct port_losses *port, uint64_t time)
{
	for (uint64_t i = port->count; i && port->count - i < LOSS_CHANGES; i--)
		if (port->changes[(i - 1) % LOSS_CHANGES].time <= time)
			return port->changes[(i - 1) % LOSS_CHANGES];
	return (struct sample){ 0 };
}

static bool differ(const struct sample *a, const struct sample *b)
{
	return a->ring != b->ring || a->port != b->port || a->link_changes != b->link_changes;
}

static struct sample take_sample(struct losses *losses, uint32_t index)
{
	struct port_losses *port = &losses->ports[index];
	const struct sample last = sample_at(port, UINT64_MAX);
	struct sample now;

	if (!losses->frozen)
		port->latest = live_drops(losses->live, index);
	/* A counter that cannot be read for a moment has not gone back. */
	now = (struct sample){ now_ns(CLOCK_REALTIME), MAX(port->latest.ring.value, last.ring),
			       MAX(port->latest.port.value, last.port),
			       port->latest.link_changes.value };
	port->latest.ring.value = now.ring;
	port->latest.port.value = now.port;
	if (differ(&now, &last))
		port->changes[port->count++ % LOSS_CHANGES] = now;
	return now;
}

void losses_freeze(struct losses *losses)
{
	pthread_mutex_lock(&losses->lock);
	for (uint32_t i = 0; i < losses->count; i++)
		take_sample(losses, i);
	losses->frozen = true;
	pthread_mutex_unlock(&losses->lock);
}

struct drops losses_total(struct losses *losses)
{
	struct drops total = NO_DROPS;

	pthread_mutex_lock(&losses->lock);
	for (uint32_t i = 0; i < losses->count; i++) {
		take_sample(losses, i);
		drops_add(&total, &losses->ports[i].latest);
	}
	pthread_mutex_unlock(&losses->lock);
	return total;
}

void losses_assign(struct losses *losses, uint32_t index, struct ending *ending)
{
	struct port_losses *port = &losses->ports[index];
	struct drops *drops = &ending->drops;
	struct sample now, start, base;

	pthread_mutex_lock(&losses->lock);
	now = take_sample(losses, index);
	start = sample_at(port, ending->since);
	/* Only a flight recorder's file begins later than what has been stated. */
	base = ending->lacks & LACK_DISCARDED && start.time > port->stated.time ? start
										: port->stated;
	port->stated = now;
	*drops = port->latest;
	pthread_mutex_unlock(&losses->lock);
	drops->ring.value -= base.ring;
	drops->port.value -= base.port;
	drops->link_changes.value -= base.link_changes;
	/* Without a counter the number stays at 1, so any later time may have had losses. */
	if (differ(&base, &start) || (base.ring && drops->certainty == SNIFFER_SOME))
		ending->lacks |= LACK_DROPS_NEARBY;
}
