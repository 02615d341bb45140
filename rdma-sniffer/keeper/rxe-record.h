/* SPDX-License-Identifier: BSD-3-Clause */
/* What the eBPF program for rxe hands to the engine. */
#ifndef KEEPER_RXE_RECORD_H
#define KEEPER_RXE_RECORD_H

#include <linux/types.h>

#define RXE_RING_BYTES (32UL << 20)

/* A reservation's size must be a constant, so there are two. The larger suits an MTU of 4,096. */
#define RXE_SMALL 384U
#define RXE_LARGE 4224U

struct rxe_record {
	__u64 time; /* on the monotonic clock */
	__u32 length;
	__u8 bytes[]; /* from the IP header on */
};

/* The descriptors in the keeper's reply. */
enum {
	RXE_RING_FD,
	RXE_LOST_FD, /* an array of one count */
	RXE_PROGRAM_FD,
};

#endif
