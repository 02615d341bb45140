/* SPDX-License-Identifier: BSD-3-Clause */
/* Pause frames: who sent them, and for how long they held each priority. */
#ifndef INTAKE_PAUSES_H
#define INTAKE_PAUSES_H

#include "analysis/sighting.h"
#include "analysis/table.h"

#define ALL_PRIORITIES 8U /* in place of one, for a plain pause */

struct interval {
	int64_t from;
	int64_t until;
};

/* The key has the sender and the priority. */
struct pauser {
	struct key key;
	uint64_t frames;
	struct moment first;
	int64_t total;
	struct interval longest; /* without a break */

	/* The pause that may still last, which the two above leave out. */
	struct interval current;
	int64_t renewable_until;
};

void pauses_take(GHashTable *pausers, const struct wire_packet *packet, struct moment moment);

/* With the current pause added. */
struct pauser pauser_so_far(const struct pauser *pauser);

#endif
