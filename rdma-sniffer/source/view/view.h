/* SPDX-License-Identifier: BSD-3-Clause */
/* How a batch is presented. Each view works in the ring's own memory, and copies no packet. */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include "source/direction.h"

/* The most that a view takes off the front of a packet. */
#define VIEW_MAX_STRIPPED 128U

/* On InfiniBand the cooked view may be chosen at any time. */
static inline uint32_t view_overhead(bool decap, bool infiniband)
{
	return (decap ? VIEW_MAX_STRIPPED : 0) + (infiniband ? VIEW_MAX_STRIPPED : 0);
}

/* Packets lost and not yet shown in an ERF header. They precede the first packet from `time` on. */
struct gap {
	uint64_t lost;
	uint64_t time;
};

/* These take packets that start with an LRH, and have 16 bytes to spare before it. */
void view_erf(const struct sniffer_batch *batch, uint32_t snaplen, bool decap, struct gap *gap);
void view_ipoib(struct sniffer_batch *batch, const struct direction *direction, uint32_t ifindex);

/* Strips ERSPAN's headers, or RSPAN's on InfiniBand. Other packets stay as they are. */
void view_decap(const struct sniffer_batch *batch, bool infiniband);

#endif
