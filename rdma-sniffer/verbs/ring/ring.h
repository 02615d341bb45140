/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A receive ring: equal slots of registered memory, which the adapter fills in order. A slot is
 * one work request. It holds one packet, or on the striding ring, many.
 */
#ifndef RING_RING_H
#define RING_RING_H

#include <stdatomic.h>

#include "verbs/adapter.h"
#include "verbs/segment.h"

#define ADAPTER_PAGE 4096U

/* What a completion's time stamp holds. */
enum stamps {
	STAMPS_NONE,
	STAMPS_CYCLES,
	STAMPS_REAL_TIME,      /* the PTP clock's seconds and nanoseconds, when asked for */
	STAMPS_REAL_TIME_ONLY, /* the same, unasked, from an adapter that has no other format */
};

struct ring_request {
	enum ring_kind kind;
	uint64_t exact_bytes; /* or 0 */
	uint64_t min_bytes;
	uint32_t snaplen;
	enum stamps stamps; /* it may settle for cycles, or for none */
	bool immediate;
};

struct ring {
	const struct ring_ops *ops;
	const struct adapter *adapter;
	enum stamps stamps;

	uint32_t slot_bytes; /* what the adapter may write to a slot */
	uint32_t stride;     /* from one slot to the next */
	uint32_t slots;
	uint32_t lead;	 /* before the first slot, so that every packet has room for a header */
	uint8_t *memory; /* the first slot */
	struct ibv_mr *mr;
	struct ibv_mr *null_mr; /* swallows what does not fit, if the ring truncates */
	struct ibv_cq *cq;
	struct ibv_cq_ex *cq_ex; /* the same queue, if it has stamps */
	struct ibv_qp *qp;
	struct ibv_wq *wq; /* behind the QP, if it is striding */
	const char *step;  /* what was being tried, for the error message */

	/* Work requests since the last start, modulo 2^32. */
	uint32_t posted;
	uint32_t consumed;
	uint32_t post_slot; /* posted and consumed, modulo the number of slots */
	uint32_t read_slot;
	uint32_t batch;	 /* the most packets to lend at once */
	uint32_t margin; /* fewer free slots than this are a shortage */

	/* A ring may turn the stamps that this covers into times as it reads them, to save a pass.
	 */
	struct clock_segment segment;
	bool gave_times; /* it did so for the last batch */

	bool has_failure; /* the batch being taken ended at a failed completion */
	bool stalled;	  /* a completion said that the queue has stopped */
	int broken;	  /* the errno that kept it from going on */
	bool has_gap;	  /* packets may be missing before this request */
	uint32_t gap;
	_Atomic uint64_t shortages;
	_Atomic bool ran_out;	   /* in some shortage, it had no free slot at all */
	_Atomic uint64_t too_long; /* frames */
	_Atomic uint64_t stops;	   /* each cost at least the packet that failed */
	uint64_t restarts;
};

struct ring_limits {
	uint32_t min_slots;
	uint32_t default_slots;
	uint32_t max_slots;
	bool packed; /* a slot holds many packets */
};

/* Operations that return int give 0 or an errno. */
struct ring_ops {
	const char *name;
	size_t size; /* of the structure that begins with a struct ring */

	/* Sets the slots' shape. */
	int (*measure)(struct ring *ring, const struct ring_request *request,
		       struct ring_limits *limits);
	/* Creates the queues; EPROTO if their layout is not the expected one. */
	int (*create)(struct ring *ring);
	/* Undoes create(), whole or in part. Optional: the QP and the CQ are destroyed anyway. */
	void (*destroy)(struct ring *ring);
	/* Makes the receive queue ready and empty, whatever its state, and discards completions. */
	int (*reset)(struct ring *ring);

	/* Hands over the `count` slots that start at post_slot. The caller moves the indexes. */
	int (*post)(struct ring *ring, uint32_t count);
	/* Reads up to a batch of completions, and returns how many were packets. */
	uint32_t (*take)(struct ring *ring, struct sniffer_packet *packets);
	bool (*pending)(struct ring *ring);
	/* Whether the adapter has got as far as this work request, which is not yet consumed. */
	bool (*reached)(struct ring *ring, uint32_t request);
	/* Takes the completion event, if there is one, and asks for the next. */
	void (*arm)(struct ring *ring);
};

extern const struct ring_ops verbs_ring, direct_ring, striding_ring;

/* Chooses a ring, sizes it and posts every slot. It receives nothing until it is steered to. */
struct ring *ring_open(const struct adapter *adapter, const struct ring_request *request,
		       struct sniffer_message *message);
void ring_close(struct ring *ring);

/* Makes the ring ready, with every slot posted. */
int ring_start(struct ring *ring);

/* Gives back what was lent, and lends up to SNIFFER_BATCH packets. */
uint32_t ring_borrow(struct ring *ring, struct sniffer_packet *packets);

/* Counts a shortage if the adapter has come within the margin of this many work requests. */
void ring_check(struct ring *ring, uint32_t limit);

static inline uint32_t ring_after(const struct ring *ring, uint32_t slot, uint32_t count)
{
	return slot + count < ring->slots ? slot + count : slot + count - ring->slots;
}

static inline uint8_t *ring_slot(const struct ring *ring, uint32_t slot)
{
	return ring->memory + (size_t)slot * ring->stride;
}

static inline void ring_consume(struct ring *ring, uint32_t count)
{
	ring->consumed += count;
	ring->read_slot = ring_after(ring, ring->read_slot, count);
}

/*
 * Counts a failed completion. Only a frame that was too long leaves the queue running; after any
 * other, the rest are flushes that stand for no packet.
 */
static inline void ring_failed(struct ring *ring, bool too_long)
{
	if (too_long)
		ring->too_long++;
	else
		ring->stops++;
	ring->has_failure = true;
	ring->stalled = !too_long;
}

#endif
