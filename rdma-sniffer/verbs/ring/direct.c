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

static uint32_t take(struct ring *ring, struct sniffer_packet *restrict packets)
{
	struct mlx5_ring *mlx5 = mlx5_of(ring);
	const uint32_t ready = mlx5_count_ready(mlx5);
	const uint8_t *const end = ring_slot(ring, ring->slots);
	const uint8_t *data = ring_slot(ring, ring->read_slot);
	const bool lead = ring->lead;
	uint32_t count;

	for (count = 0; count < ready; count++) {
		const struct mlx5_cqe64 *completion = mlx5_completion(mlx5, mlx5->index + count);
		const uint32_t length = be32toh(completion->byte_cnt);

		if (unlikely(!mlx5_is_packet(completion)))
			break;
		__builtin_prefetch(data);
		if (lead)
			__builtin_prefetch(data - CACHE_LINE, 1);
		packets[count] = (struct sniffer_packet){ data, MIN(length, ring->slot_bytes),
							  length, be64toh(completion->timestamp) };
		data += ring->stride;
		if (unlikely(data == end))
			data = ring->memory;
	}
	if (unlikely(count < ready))
		mlx5_count_failure(mlx5, mlx5_completion(mlx5, mlx5->index + count));
	mlx5_release(mlx5, MIN(count + 1, ready));
	ring_consume(ring, MIN(count + 1, ready));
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
