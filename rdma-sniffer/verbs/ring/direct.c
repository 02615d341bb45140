// SPDX-License-Identifier: BSD-3-Clause
/* A plain QP on mlx5, whose completions are read in place. */
#include <endian.h>
#include <errno.h>

#include "base/util.h"
#include "verbs/ring/mlx5.h"
#include "verbs/ring/queues.h"

static int measure(struct ring *ring, const struct ring_request *request,
		   struct ring_limits *limits)
{
	const uint32_t kept = roundup(request->snaplen, CACHE_LINE);

	/* The InfiniBand sniffer is known to work only with one segment. */
	if (kept < queues_max_packet(ring) && !ring->adapter->port->infiniband)
		ring->null_mr = ibv_alloc_null_mr(ring->adapter->pd);
	queues_measure_plain(ring, ring->null_mr ? kept : queues_max_packet(ring), limits);
	return 0;
}

static int create(struct ring *ring)
{
	struct mlx5_ring *mlx5 = mlx5_of(ring);
	const uint32_t segments = ring->null_mr ? 2 : 1;
	struct mlx5dv_qp qp = { 0 };
	int error = mlx5_create_cq(mlx5, ring->slots);

	if (!error)
		error = queues_create_qp(ring, segments);
	if (error)
		return error;
	if (mlx5dv_init_obj(&(struct mlx5dv_obj){ .qp = { ring->qp, &qp } }, MLX5DV_OBJ_QP) ||
	    qp.rq.stride != segments * sizeof(struct mlx5_wqe_data_seg))
		return EPROTO;
	mlx5->segments = qp.rq.buf;
	mlx5->request_size = qp.rq.stride;
	mlx5->requests = qp.rq.wqe_cnt;
	mlx5->doorbell = &qp.dbrec[MLX5_RCV_DBR];
	return 0;
}

static int reset(struct ring *ring)
{
	const int error = queues_stop_qp(ring);

	if (error)
		return error;
	mlx5_rewind(mlx5_of(ring));
	return queues_ready_qp(ring);
}

/* Returns how many. With a segment they get times, and end where that does; without, stamps. */
static ALWAYS_INLINE uint32_t describe(const struct ring *ring, const struct completion_run *run,
				       const struct clock_segment *segment,
				       struct sniffer_packet *restrict packet)
{
	const struct mlx5_cqe64 *completion = run->first;
	const uint8_t *data = ring_slot(ring, ring->read_slot);
	const uint32_t slot_bytes = ring->slot_bytes, stride = ring->stride;
	const bool lead = ring->lead;

#pragma GCC unroll 2
	for (; mlx5_run_has(run, completion); completion++, data += stride) {
		const uint32_t length = be32toh(completion->byte_cnt);
		const uint64_t stamp = be64toh(completion->timestamp);

		if (segment && unlikely(!segment_covers(segment, stamp)))
			break;
		__builtin_prefetch(data);
		/* A header's place, or else the next batch's completion. Both would cost more. */
		if (lead)
			__builtin_prefetch(data - CACHE_LINE, 1);
		else
			__builtin_prefetch(completion + SNIFFER_BATCH);
		*packet++ =
			(struct sniffer_packet){ data, MIN(length, slot_bytes), length,
						 segment ? segment_time(segment, stamp) : stamp };
	}
	return (uint32_t)(completion - run->first);
}

static uint32_t take(struct ring *ring, struct sniffer_packet *packets)
{
	struct mlx5_ring *mlx5 = mlx5_of(ring);
	const struct completion_run run =
		mlx5_next_run(mlx5, MIN(ring->batch, ring->slots - ring->read_slot));
	const struct clock_segment segment = ring->segment;
	uint32_t count;

	if (run.first == run.limit)
		return 0;
	if (unlikely(!mlx5_is_packet(run.first))) {
		mlx5_count_failure(mlx5, run.first);
		mlx5_release(mlx5, 1);
		ring_consume(ring, 1);
		return 0;
	}
	ring->gave_times = segment_covers(&segment, be64toh(run.first->timestamp));
	count = ring->gave_times ? describe(ring, &run, &segment, packets)
				 : describe(ring, &run, NULL, packets);
	mlx5_release(mlx5, count);
	ring_consume(ring, count);
	return count;
}

static bool reached(struct ring *ring, uint32_t request)
{
	const struct mlx5_ring *mlx5 = mlx5_of(ring);
	const uint32_t ahead = request - ring->consumed;

	/* The far entry is a cache miss, which a reader that keeps up is spared. */
	if (!mlx5_is_ready(mlx5, mlx5->index) ||
	    !mlx5_is_ready(mlx5, mlx5->index + MIN(ahead, ring->batch)))
		return false;
	__builtin_prefetch(mlx5_completion(mlx5, mlx5->index + ahead + ring->batch));
	return mlx5_is_ready(mlx5, mlx5->index + ahead);
}

const struct ring_ops direct_ring = {
	.name = "direct",
	.size = sizeof(struct mlx5_ring),
	.measure = measure,
	.create = create,
	.reset = reset,
	.post = mlx5_post,
	.take = take,
	.pending = mlx5_pending,
	.reached = reached,
	.arm = mlx5_arm,
};
