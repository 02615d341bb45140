/* SPDX-License-Identifier: BSD-3-Clause */
/* A port with a sniffer: its adapter, ring, steering, clock and loss, put together. */
#ifndef SOURCE_HARDWARE_H
#define SOURCE_HARDWARE_H

#include "source/source.h"
#include "verbs/clock.h"
#include "verbs/loss.h"
#include "verbs/ring/ring.h"

struct hardware {
	struct source source;
	struct adapter adapter;
	struct ring *ring;
	struct ibv_flow *flow;
	struct clock clock;
	struct loss loss;
	int promiscuous[MAX_MEMBERS]; /* descriptors */
	uint32_t promiscuous_count;
	bool first_direction_only;

	/* Held around each use of the ring, because statistics may interrupt the reader. */
	atomic_flag busy;
	bool armed; /* the ring was found empty, and will raise an event */

	uint64_t shown;	  /* lost packets that an ERF header has been given */
	uint64_t show_at; /* when the counter may next be read for that */
};

#endif
