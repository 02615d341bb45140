/* SPDX-License-Identifier: BSD-3-Clause */
/* One port being captured: its adapter, ring, steering, clock and loss, put together. */
#ifndef SOURCE_H
#define SOURCE_H

#include "clock.h"
#include "counters.h"
#include "direction.h"
#include "loss.h"
#include "ring/ring.h"

#define SOURCE_FDS 2

struct source {
	struct port port;
	struct adapter adapter;
	struct ring *ring; /* NULL when only statistics were asked for */
	struct ibv_flow *flow;
	struct clock clock;
	struct loss loss;
	struct counters counters;
	struct direction direction;

	/* Held around each use of the ring, because statistics may interrupt the reader. */
	atomic_flag busy;
	bool armed; /* the ring was found empty, and will raise an event */

	/* Why it has ended, to be reported once the ring is empty. */
	struct sniffer_message failure;
};

/* The source's port is already found. After a failure it still needs source_close(). */
int source_open(struct source *source, const struct name *name, const struct sniffer_config *config,
		struct sniffer_message *message);
void source_close(struct source *source);
void source_abandon(struct source *source);

/* The descriptors to wait on, and what to call once one of them was readable. */
void source_fds(const struct source *source, int fds[SOURCE_FDS]);
void source_woken(struct source *source, int fd);

/* Refills the batch at `next`, which has room for SNIFFER_BATCH packets. */
int source_borrow(struct source *source, struct sniffer_batch *batch,
		  struct sniffer_message *message);

enum source_state {
	SOURCE_IDLE,	   /* a descriptor will turn readable when there is more */
	SOURCE_PENDING,	   /* there is more, and a descriptor is or will soon be readable */
	SOURCE_UNSIGNALLED /* there is more, and no descriptor need say so */
};

enum source_state source_poll(struct source *source);

/* Adds to the statistics. */
void source_stats(struct source *source, struct sniffer_stats *stats);

#endif
