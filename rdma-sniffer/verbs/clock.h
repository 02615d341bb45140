/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turning an adapter's stamps into time. A real-time stamp counts as cycles of one nanosecond.
 *
 * The mapping is a chain of straight segments. A stamp beyond the current one prompts a sample of
 * both clocks, and the next segment runs from the old one's end to a little past that sample. So
 * time is continuous, a packet that waited is interpolated and not extrapolated, and an idle port
 * takes no samples.
 */
#ifndef CLOCK_H
#define CLOCK_H

#include "verbs/ring/ring.h"

struct clock_sample {
	uint64_t cycles;
	uint64_t ns;
};

/* How the present count of cycles is learnt. */
enum clock_source {
	CLOCK_FROM_NOWHERE,
	CLOCK_FROM_COUNTER, /* its own register, which the kernel maps only with pages of 4 KiB */
	CLOCK_FROM_PAGE,    /* from the PTP clock, through the kernel's page */
	CLOCK_FROM_PTP,	    /* the stamps are the PTP clock's */
};

struct clock {
	enum sniffer_clock kind; /* never SNIFFER_CLOCK_BEST */
	struct ibv_context *context;
	enum clock_source source;
	int ptp;		   /* its device, or -1 */
	bool follows_ptp;	   /* times are the PTP clock's, and not the system's */
	uint64_t unanchored_since; /* if not 0, the high bits of the cycles below are still a guess
				    */
	uint64_t mask;		   /* of the cycle counter */
	uint64_t horizon;	   /* cycles that a segment reaches past its sample */
	uint64_t nominal;	   /* rates are nanoseconds a cycle, in fixed point */
	uint64_t rate;
	struct clock_sample last;
	uint64_t offset; /* from the sampled clock to the reported one */

	struct clock_sample start; /* the segment */
	uint64_t length;
	uint64_t slope;
};

/* Gives the stamps to ask for. A `plain` clock reads the counter's register, or nothing. */
int clock_open(struct clock *clock, const struct adapter *adapter, enum sniffer_clock kind,
	       bool plain, enum stamps *stamps, struct sniffer_message *message);

/* With the stamps that the ring got. Falls back to the host's clock if they cannot be followed. */
void clock_start(struct clock *clock, const struct adapter *adapter, enum stamps stamps);
void clock_close(struct clock *clock);

/* In words. */
const char *clock_path(const struct clock *clock);

/* Replaces each packet's stamp with its time. */
void clock_stamp(struct clock *clock, const struct sniffer_batch *batch);

/* Gives the same times as that for the stamps that it covers, until that is next called. */
struct clock_segment clock_segment(const struct clock *clock);

#endif
