/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Between the engine and the keeper, which it starts as: pcap-rdma-keeper JOB DEVICE PORT QP
 *
 * The keeper replies once when the job is armed, with any descriptors. When the socket is shut or
 * the engine's process ends, it undoes the job and replies again.
 */
#ifndef KEEPER_PROTOCOL_H
#define KEEPER_PROTOCOL_H

#include "sniffer.h"

#define KEEPER_INFINIBAND "infiniband"
#define KEEPER_FIRST_DIRECTION "infiniband-first"
#define KEEPER_CHELSIO "chelsio"
#define KEEPER_RXE "rxe"
#define KEEPER_DISARM "disarm" /* only undoes what an earlier keeper left */

/* The keeper's descriptors. Holding the verbs one keeps the QP alive. */
#define KEEPER_SOCKET 3
#define KEEPER_VERBS 4

#define KEEPER_MAX_FDS 3

/* With several tracers enabled, the most that one keeps of a frame. */
#define CHELSIO_SNAPLEN 2544

struct keeper_reply {
	int32_t result;
	uint64_t last_step; /* when the last of several commands was about to go, on the system
			       clock */
	struct sniffer_message message; /* an error, or a warning */
};

#endif
