/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turning an adapter's cycle counts into time.
 *
 * The mapping is a chain of straight segments. A stamp beyond the current one prompts a sample of
 * both clocks, and the next segment runs from the old one's end to a little past that sample. So
 * time is continuous, a packet that waited is interpolated and not extrapolated, and an idle port
 * takes no samples.
 */
#ifndef CLOCK_H
#define CLOCK_H

#include "adapter.h"

struct clock_sample {
	uint64_t cycles;
	uint64_t ns;
};

struct clock {
	enum sniffer_clock kind; /* never SNIFFER_CLOCK_BEST */
	struct ibv_context *context;
	bool has_ptp;
	uint64_t mask;	  /* of the cycle counter */
	uint64_t horizon; /* cycles that a segment reaches past its sample */
	uint64_t nominal; /* rates are nanoseconds a cycle, in fixed point */
	uint64_t rate;
	struct clock_sample last;
	uint64_t offset; /* from the sampled clock to the reported one */

	struct clock_sample start; /* the segment */
	uint64_t length;
	uint64_t slope;
};

/* Falls back to the host's clock where the adapter's cannot be read. */
void clock_open(struct clock *clock, const struct adapter *adapter, enum sniffer_clock kind);

/* Replaces each packet's cycle count with its time. */
void clock_stamp(struct clock *clock, const struct sniffer_batch *batch);

#endif
