// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/ring/queues.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

#define HUGE_PAGE (2 * MIB)
#define MIN_SLOTS 32U
#define SNIFFER_QKEY 0x12345
#define DEFAULT_SLOTS 16384U
#define DEFAULT_BYTES (DEFAULT_SLOTS * (MAX_FRAME + CACHE_LINE))

static size_t ring_bytes(const struct ring *ring)
{
	return (size_t)ring->slots * ring->stride;
}

static size_t mapped_bytes(const struct ring *ring)
{
	return roundup(ring->lead + ring_bytes(ring), (size_t)getpagesize());
}

void queues_measure_plain(struct ring *ring, uint32_t slot_bytes, struct ring_limits *limits)
{
	const struct ibv_device_attr *device = &ring->adapter->limits.orig_attr;
	/* mlx5's max_qp_wr allows for long send requests; a receive queue may have four times that.
	 */
	const uint32_t requests =
		ring->adapter->port->driver->has_mlx5dv ? MAX_SLOTS : (uint32_t)device->max_qp_wr;

	ring->slot_bytes = slot_bytes;
	/* The spare line spreads the packets' headers over all the cache's sets. */
	ring->stride = slot_bytes + CACHE_LINE;
	/* The InfiniBand sniffer is known to work only into buffers that start a page. */
	if (ring->adapter->port->infiniband) {
		ring->stride = roundup(ring->stride, ADAPTER_PAGE);
		ring->lead = ADAPTER_PAGE;
	}
	*limits = (struct ring_limits){
		.min_slots = MIN_SLOTS,
		.default_slots = ring->lead ? DEFAULT_SLOTS : DEFAULT_BYTES / ring->stride,
		.max_slots = MIN(MIN(requests, (uint32_t)device->max_cqe), MAX_SLOTS),
	};
}

int queues_map(struct ring *ring)
{
	const size_t bytes = mapped_bytes(ring);
	uint8_t *area = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* As in the kernel's Ethernet driver, where it spares drops on some processors. Not in
	 * ibdump. */
	const uint32_t ordering = ring->adapter->port->infiniband ? 0 : IBV_ACCESS_RELAXED_ORDERING;
	size_t before;

	ring->step = "register the ring's memory";
	if (area == MAP_FAILED)
		return errno;
	before = roundup((uintptr_t)area, HUGE_PAGE) - (uintptr_t)area;
	if (before)
		munmap(area, before);
	area += before;
	munmap(area + bytes, HUGE_PAGE - before);
	ring->memory = area + ring->lead;
	/* Transparent huge pages are a wish. The reserved pool belongs to virtual machines. */
	madvise(area, bytes, MADV_HUGEPAGE);
	/* A core file gets no copy of other programs' traffic. */
	if (madvise(area, bytes, MADV_DONTFORK) || madvise(area, bytes, MADV_DONTDUMP))
		return errno;
	ring->mr = ibv_reg_mr(ring->adapter->pd, ring->memory, ring_bytes(ring),
			      IBV_ACCESS_LOCAL_WRITE | ordering);
	if (ring->mr)
		return 0;
	/* Here EPERM means a locked-memory limit of 0. */
	return errno == EPERM ? ENOMEM : last_error();
}

int queues_create_cq(struct ring *ring, uint32_t entries)
{
	const struct adapter *adapter = ring->adapter;
	/* Asking for the wall clock alone gives real time. libmlx5 can then lose a completion, so
	 * only the rings that read in place do that. */
	struct ibv_cq_init_attr_ex stamped = {
		.cqe = entries,
		.channel = adapter->channel,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN |
			    (ring->stamps == STAMPS_REAL_TIME
				     ? IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK
				     : IBV_WC_EX_WITH_COMPLETION_TIMESTAMP),
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};

	ring->step = "create a completion queue";
	if (ring->stamps == STAMPS_CYCLES || ring->stamps == STAMPS_REAL_TIME) {
		ring->cq_ex = ibv_create_cq_ex(adapter->context, &stamped);
		ring->cq = ibv_cq_ex_to_cq(ring->cq_ex);
	} else {
		ring->cq = ibv_create_cq(adapter->context, (int)entries, NULL, adapter->channel, 0);
	}
	return ring->cq ? 0 : last_error();
}

int queues_create_qp(struct ring *ring, uint32_t segments)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = ring->cq,
		.recv_cq = ring->cq,
		.cap = { .max_recv_wr = ring->slots, .max_recv_sge = segments },
		.qp_type = adapter_qp_type(ring->adapter),
	};

	ring->step = "create a queue pair";
	ring->qp = ibv_create_qp(ring->adapter->pd, &attributes);
	return ring->qp ? 0 : last_error();
}

int queues_stop_qp(struct ring *ring)
{
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };

	if (ring->qp->state == IBV_QPS_RESET)
		return 0;
	/* mlx5's command names the state that it leaves, and the kernel learns of ERR only by
	 * asking. */
	ibv_query_qp(ring->qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_STATE,
		     &(struct ibv_qp_init_attr){ 0 });
	return ibv_modify_qp(ring->qp, &reset, IBV_QP_STATE);
}

/* It goes no further than ready-to-receive, so it cannot send. */
int queues_ready_qp(struct ring *ring)
{
	struct ibv_qp_attr init = {
		.qp_state = IBV_QPS_INIT,
		.port_num = (uint8_t)ring->adapter->port->number,
		.qkey = SNIFFER_QKEY,
	};
	struct ibv_qp_attr ready = { .qp_state = IBV_QPS_RTR };
	const int keys = ring->qp->qp_type == IBV_QPT_UD ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0;
	const int error = ibv_modify_qp(ring->qp, &init, IBV_QP_STATE | IBV_QP_PORT | keys);

	return error ? error : ibv_modify_qp(ring->qp, &ready, IBV_QP_STATE);
}

bool queues_take_event(struct ring *ring)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(ring->adapter->channel, &cq, &unused))
		return false;
	ibv_ack_cq_events(cq, 1);
	return true;
}

void queues_destroy(struct ring *ring)
{
	if (ring->cq)
		ibv_destroy_cq(ring->cq);
	if (ring->null_mr)
		ibv_dereg_mr(ring->null_mr);
	if (ring->mr)
		ibv_dereg_mr(ring->mr);
	if (ring->memory)
		munmap(ring->memory - ring->lead, mapped_bytes(ring));
}
