/* SPDX-License-Identifier: BSD-3-Clause */
/* The capture's time, with its jumps taken out. */
#ifndef REPORT_CLOCK_H
#define REPORT_CLOCK_H

#include <stdbool.h>

#include "base/util.h"

#define BACKWARD_JUMP_NS (100 * (int64_t)NS_PER_MS) /* less is what merging ports can leave */
#define FORWARD_JUMP_NS (86400 * (int64_t)NS_PER_S)

#define LONGEST_NS (INT64_MAX / 4) /* 73 years, which leaves room to add */
/* A silence this long is a jump if a request is answered across it. */
#define SUSPECT_NS (5 * (int64_t)NS_PER_S)

struct report_clock {
	uint64_t packets; /* so far */
	uint64_t first_stamp;
	uint64_t stamp;
	int64_t now; /* since the first packet */
	int64_t latest;
	uint64_t jumps;
	uint16_t epoch; /* two times can be compared if this was the same at both */
};

/* Odd epochs begin with a long silence, which may or may not be a jump. */
static inline bool epoch_is_suspect(uint16_t epoch)
{
	return epoch & 1;
}

static inline void clock_advance(struct report_clock *clock, uint64_t stamp)
{
	int64_t step;

	if (!clock->packets++)
		clock->first_stamp = clock->stamp = stamp;
	step = (int64_t)(stamp - clock->stamp);
	clock->stamp = stamp;
	if (unlikely(step < -BACKWARD_JUMP_NS || step > SUSPECT_NS)) {
		const bool suspect = step > 0 && step < FORWARD_JUMP_NS && clock->now < LONGEST_NS;

		clock->epoch = (uint16_t)((clock->epoch | 1) + 1 + suspect);
		clock->jumps += !suspect;
		step = suspect ? step : 0;
	}
	clock->now += step;
	clock->latest = MAX(clock->latest, clock->now);
}

#endif
