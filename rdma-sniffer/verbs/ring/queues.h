/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs objects that rings are made of. Each function returns 0 or an errno. */
#ifndef RING_QUEUES_H
#define RING_QUEUES_H

#include <errno.h>

#include "base/util.h"
#include "verbs/ring/ring.h"

/* The largest frame that any of the adapters carries. A longer one is lost, not truncated. */
#define MAX_FRAME 10240U

/* The largest InfiniBand packet: an MTU of 4,096 bytes, with every header and both CRCs. */
#define MAX_INFINIBAND 4224U

static inline uint32_t queues_max_packet(const struct ring *ring)
{
	return ring->adapter->port->infiniband ? MAX_INFINIBAND : MAX_FRAME;
}

/* A doorbell counts work requests in 16 bits. */
#define MAX_SLOTS 32768U

/* Some providers fail without setting errno. */
static inline int last_error(void)
{
	return errno ? errno : EIO;
}

/* Shapes a ring of one packet a slot. */
void queues_measure_plain(struct ring *ring, uint32_t slot_bytes, struct ring_limits *limits);

int queues_map(struct ring *ring);
int queues_create_cq(struct ring *ring, uint32_t entries);
int queues_create_qp(struct ring *ring, uint32_t segments);

/* Stopping discards the QP's work requests; a stopped QP makes no more completions. */
int queues_stop_qp(struct ring *ring);
int queues_ready_qp(struct ring *ring);

/* Takes the completion event, if there is one. */
bool queues_take_event(struct ring *ring);

/* Destroys the CQ and the memory, once nothing receives into them. */
void queues_destroy(struct ring *ring);

#endif
