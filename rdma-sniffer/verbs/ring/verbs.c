// SPDX-License-Identifier: BSD-3-Clause
/*
 * A plain QP through libibverbs alone. Verbs cannot look ahead in a CQ, so every completion is
 * moved at once into an array beside the slots; that is how this ring knows how full it is.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/util.h"
#include "verbs/ring/queues.h"

struct completion {
	uint64_t cycles;
	uint32_t length;
	enum ibv_wc_status status;
};

struct verbs {
	struct ring ring;
	struct completion *completions; /* by slot */
	uint32_t waiting;		/* how many, from read_slot on */
	struct ibv_recv_wr requests[SNIFFER_BATCH];
	struct ibv_sge segments[SNIFFER_BATCH];
};

static struct verbs *verbs_of(struct ring *ring)
{
	return (struct verbs *)ring;
}

static int measure(struct ring *ring, const struct ring_request *request,
		   struct ring_limits *limits)
{
	(void)request;
	if (ring->stamps > STAMPS_CYCLES)
		return EOPNOTSUPP;
	queues_measure_plain(ring, queues_max_packet(ring), limits);
	return 0;
}

static int create(struct ring *ring)
{
	struct verbs *verbs = verbs_of(ring);
	int error;

	for (size_t i = 0; i < SNIFFER_BATCH; i++) {
		verbs->segments[i] = (struct ibv_sge){ 0, ring->slot_bytes, ring->mr->lkey };
		verbs->requests[i] = (struct ibv_recv_wr){
			.next = &verbs->requests[i + 1],
			.sg_list = &verbs->segments[i],
			.num_sge = 1,
		};
	}
	verbs->completions = calloc(ring->slots, sizeof(*verbs->completions));
	if (!verbs->completions)
		return ENOMEM;
	error = queues_create_cq(ring, ring->slots);
	return error ? error : queues_create_qp(ring, 1);
}

static void destroy(struct ring *ring)
{
	free(verbs_of(ring)->completions);
}

/* The provider removes a stopped QP's completions from the CQ. */
static int reset(struct ring *ring)
{
	const int error = queues_stop_qp(ring);

	verbs_of(ring)->waiting = 0;
	return error ? error : queues_ready_qp(ring);
}

static int post(struct ring *ring, uint32_t count)
{
	struct verbs *verbs = verbs_of(ring);
	uint32_t slot = ring->post_slot;
	int error = 0;

	while (count && !error) {
		const uint32_t chain = MIN(count, SNIFFER_BATCH);
		struct ibv_recv_wr *last = &verbs->requests[chain - 1];
		struct ibv_recv_wr *refused;

		for (uint32_t i = 0; i < chain; i++, slot = ring_after(ring, slot, 1))
			verbs->segments[i].addr = (uintptr_t)ring_slot(ring, slot);
		last->next = NULL;
		error = ibv_post_recv(ring->qp, verbs->requests, &refused);
		last->next = last + 1;
		count -= chain;
	}
	return error;
}

static struct completion *add_completion(struct verbs *verbs)
{
	return &verbs->completions[ring_after(&verbs->ring, verbs->ring.read_slot,
					      verbs->waiting++)];
}

static int collect_stamped(struct verbs *verbs)
{
	struct ibv_cq_ex *cq = verbs->ring.cq_ex;
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });

	if (error)
		return error;
	for (; !error; error = ibv_next_poll(cq)) {
		struct completion *completion = add_completion(verbs);

		completion->status = cq->status;
		completion->length = ibv_wc_read_byte_len(cq);
		completion->cycles = ibv_wc_read_completion_ts(cq);
	}
	ibv_end_poll(cq);
	return error;
}

static int collect_plain(struct verbs *verbs)
{
	struct ibv_wc polled[SNIFFER_BATCH];
	int count;

	do {
		count = ibv_poll_cq(verbs->ring.cq, SNIFFER_BATCH, polled);
		for (int i = 0; i < count; i++)
			*add_completion(verbs) =
				(struct completion){ 0, polled[i].byte_len, polled[i].status };
	} while (count == SNIFFER_BATCH);
	return count < 0 ? EIO : ENOENT;
}

static void collect(struct verbs *verbs)
{
	if ((verbs->ring.cq_ex ? collect_stamped(verbs) : collect_plain(verbs)) != ENOENT)
		verbs->ring.broken = EIO;
}

static bool pending(struct ring *ring)
{
	struct verbs *verbs = verbs_of(ring);

	if (!verbs->waiting)
		collect(verbs);
	return verbs->waiting || ring->stalled || ring->broken;
}

static uint32_t take(struct ring *ring, struct sniffer_packet *packets)
{
	struct verbs *verbs = verbs_of(ring);
	struct sniffer_packet *packet = packets;
	uint32_t slot = ring->read_slot;
	uint32_t count;

	pending(ring);
	count = MIN(verbs->waiting, ring->batch);
	for (uint32_t i = 0; i < count; i++, slot = ring_after(ring, slot, 1)) {
		const struct completion *done = &verbs->completions[slot];

		if (unlikely(done->status != IBV_WC_SUCCESS)) {
			ring_failed(ring, done->status == IBV_WC_LOC_LEN_ERR);
			count = i + 1;
			break;
		}
		__builtin_prefetch(ring_slot(ring, slot));
		*packet++ = (struct sniffer_packet){ ring_slot(ring, slot), done->length,
						     done->length, done->cycles };
	}
	verbs->waiting -= count;
	ring_consume(ring, count);
	return (uint32_t)(packet - packets);
}

static bool reached(struct ring *ring, uint32_t request)
{
	collect(verbs_of(ring));
	return verbs_of(ring)->waiting > request - ring->consumed;
}

static void arm(struct ring *ring)
{
	queues_take_event(ring);
	if (ibv_req_notify_cq(ring->cq, 0))
		ring->broken = EIO;
	/* The caller's next look at the CQ must not overtake the request. */
	atomic_thread_fence(memory_order_seq_cst);
}

const struct ring_ops verbs_ring = {
	.name = "verbs",
	.size = sizeof(struct verbs),
	.measure = measure,
	.create = create,
	.destroy = destroy,
	.reset = reset,
	.post = post,
	.take = take,
	.pending = pending,
	.reached = reached,
	.arm = arm,
};
