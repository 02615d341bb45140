/* SPDX-License-Identifier: BSD-3-Clause */
/* A stretch of an adapter's cycles over which time is a straight line. See verbs/clock.h. */
#ifndef SEGMENT_H
#define SEGMENT_H

#include <stdbool.h>

#include "base/util.h"

/* Rates are nanoseconds a cycle, in fixed point. */
#define RATE_SHIFT 48

struct clock_segment {
	uint64_t start;	 /* in cycles */
	uint64_t mask;	 /* of the cycle counter */
	uint64_t cycles; /* how many it covers, which may be none */
	uint64_t rate;
	uint64_t time; /* at the start */
};

static inline uint64_t cycles_to_ns(uint64_t cycles, uint64_t rate)
{
	return (uint64_t)((uint128_t)cycles * rate >> RATE_SHIFT);
}

static inline uint64_t cycles_into(const struct clock_segment *segment, uint64_t stamp)
{
	return (stamp - segment->start) & segment->mask;
}

static inline bool segment_covers(const struct clock_segment *segment, uint64_t stamp)
{
	return cycles_into(segment, stamp) < segment->cycles;
}

static inline uint64_t segment_time(const struct clock_segment *segment, uint64_t stamp)
{
	return segment->time + cycles_to_ns(cycles_into(segment, stamp), segment->rate);
}

#endif
