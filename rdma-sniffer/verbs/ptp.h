/* SPDX-License-Identifier: BSD-3-Clause */
/* An mlx5's PTP clock: its device, and the page on which the kernel relates it to the cycles. */
#ifndef PTP_H
#define PTP_H

#include "verbs/adapter.h"
#include "verbs/segment.h"

struct ptp_reading {
	uint64_t ptp;
	uint64_t system; /* at the same moment */
};

/* The page has only the low bits of the cycle count. */
struct ptp_page {
	uint64_t cycles;
	uint64_t mask;
	uint64_t ns;
	uint64_t rate;
};

/* Gives a descriptor, or -1. It goes on working after the process gives up root. */
int ptp_open(const struct port *port, int *fd, struct sniffer_message *message);
bool ptp_read(int fd, struct ptp_reading *reading);
bool ptp_read_page(struct ibv_context *context, struct ptp_page *page);

/* A real-time stamp has the seconds in its high half, and the nanoseconds in its low. */
static inline uint64_t ptp_time_of_stamp(uint64_t stamp)
{
	return (stamp >> 32) * NS_PER_S + (uint32_t)stamp;
}

#endif
