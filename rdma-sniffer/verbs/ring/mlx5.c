// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/ring/mlx5.h"

#include <endian.h>
#include <errno.h>

#include "verbs/ring/queues.h"

#define CQ_INDEX_MASK 0xffffffU
#define RQ_INDEX_MASK 0xffffU
#define ARM_SEQUENCE_SHIFT 28

/* The words of a CQ's doorbell record. */
enum {
	CQ_CONSUMED,
	CQ_ARMED,
};

static void ring_doorbell(volatile __be32 *record, uint32_t value)
{
	barrier_before_doorbell();
	*record = htobe32(value);
}

static struct mlx5_wqe_data_seg *segment_of(const struct mlx5_ring *mlx5, uint32_t request)
{
	return (void *)(mlx5->segments +
			(size_t)(request & (mlx5->requests - 1)) * mlx5->request_size);
}

int mlx5_create_cq(struct mlx5_ring *mlx5, uint32_t entries)
{
	const int error = queues_create_cq(&mlx5->ring, entries);
	struct mlx5dv_obj object = { .cq = { mlx5->ring.cq, &mlx5->cq } };

	if (error)
		return error;
	if (mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ) ||
	    mlx5->cq.cqe_size != sizeof(struct mlx5_cqe64))
		return EPROTO;
	return 0;
}

void mlx5_release(struct mlx5_ring *mlx5, uint32_t count)
{
	mlx5->index += count;
	ring_doorbell(&mlx5->cq.dbrec[CQ_CONSUMED], mlx5->index & CQ_INDEX_MASK);
}

void mlx5_count_failure(struct mlx5_ring *mlx5, const struct mlx5_cqe64 *completion)
{
	const struct mlx5_err_cqe *failure = (const void *)completion;

	ring_failed(&mlx5->ring, failure->op_own >> 4 == MLX5_CQE_RESP_ERR &&
					 failure->syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
}

void mlx5_rewind(struct mlx5_ring *mlx5)
{
	const struct ring *ring = &mlx5->ring;

	while (mlx5_is_ready(mlx5, mlx5->index))
		mlx5_release(mlx5, 1);
	ring_doorbell(mlx5->doorbell, 0);
	for (uint32_t i = 0; i < mlx5->requests; i++) {
		struct mlx5_wqe_data_seg *segment = segment_of(mlx5, i);

		mlx5dv_set_data_seg(segment, ring->slot_bytes, ring->mr->lkey,
				    (uintptr_t)ring_slot(ring, i % ring->slots));
		if (ring->null_mr)
			mlx5dv_set_data_seg(segment + 1, queues_max_packet(ring) - ring->slot_bytes,
					    ring->null_mr->lkey, 0);
	}
}

int mlx5_post(struct ring *ring, uint32_t count)
{
	struct mlx5_ring *mlx5 = mlx5_of(ring);

	/* With a slot for each request, as by default, the requests never change. */
	if (ring->slots != mlx5->requests)
		for (uint32_t i = 0, slot = ring->post_slot; i < count;
		     i++, slot = ring_after(ring, slot, 1))
			segment_of(mlx5, ring->posted + i)->addr =
				htobe64((uintptr_t)ring_slot(ring, slot));
	ring_doorbell(mlx5->doorbell, (ring->posted + count) & RQ_INDEX_MASK);
	return 0;
}

bool mlx5_pending(struct ring *ring)
{
	return mlx5_is_ready(mlx5_of(ring), mlx5_of(ring)->index) || ring->stalled;
}

/* Not ibv_req_notify_cq(), which would send libmlx5's own index, and that never moves. */
void mlx5_arm(struct ring *ring)
{
	struct mlx5_ring *mlx5 = mlx5_of(ring);
	volatile __be64 *target = (void *)((uint8_t *)mlx5->cq.cq_uar + MLX5_CQ_DOORBELL);
	uint32_t request;

	mlx5->events += queues_take_event(ring);
	request = (mlx5->events & 3) << ARM_SEQUENCE_SHIFT | MLX5_CQ_DB_REQ_NOT |
		  (mlx5->index & CQ_INDEX_MASK);
	ring_doorbell(&mlx5->cq.dbrec[CQ_ARMED], request);
	barrier_around_register();
	*target = htobe64((uint64_t)request << 32 | mlx5->cq.cqn);
	barrier_around_register();
}
