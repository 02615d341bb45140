/* SPDX-License-Identifier: BSD-3-Clause */
/* The mlx5 queues that the direct and striding rings drive in place, as mlx5dv.h lays them out. */
#ifndef RING_MLX5_H
#define RING_MLX5_H

#include <infiniband/mlx5dv.h>

#include "verbs/ring/barrier.h"
#include "verbs/ring/ring.h"

struct mlx5_ring {
	struct ring ring;

	struct mlx5dv_cq cq;
	uint32_t index;	 /* of the next completion, modulo 2^32 */
	uint32_t events; /* taken so far */

	uint8_t *segments; /* the first work request's data segment */
	uint32_t request_size;
	uint32_t requests; /* a power of two, and no fewer than the slots */
	__be32 *doorbell;
};

static inline struct mlx5_ring *mlx5_of(struct ring *ring)
{
	return (struct mlx5_ring *)ring;
}

static inline const struct mlx5_cqe64 *mlx5_completion(const struct mlx5_ring *mlx5, uint32_t index)
{
	return (const struct mlx5_cqe64 *)mlx5->cq.buf + (index & (mlx5->cq.cqe_cnt - 1));
}

static inline uint8_t mlx5_op_own(const struct mlx5_cqe64 *completion)
{
	return *(const volatile uint8_t *)&completion->op_own;
}

/* The owner bit flips on each lap. The index must be less than a lap ahead. */
static inline bool mlx5_is_ready(const struct mlx5_ring *mlx5, uint32_t index)
{
	const uint8_t op_own = mlx5_op_own(mlx5_completion(mlx5, index));

	return op_own >> 4 != MLX5_CQE_INVALID &&
	       (op_own & MLX5_CQE_OWNER_MASK) == !!(index & mlx5->cq.cqe_cnt);
}

/* libmlx5 takes all four kinds of receive for a success, and which a sniffer makes is not known. */
static inline bool mlx5_is_packet(const struct mlx5_cqe64 *completion)
{
	const uint32_t opcode = completion->op_own >> 4;

	return opcode >= MLX5_CQE_RESP_WR_IMM && opcode <= MLX5_CQE_RESP_SEND_INV;
}

/* Completions that are ready, adjacent and of one opcode: as many as a batch may hold. */
struct completion_run {
	const struct mlx5_cqe64 *first;
	const struct mlx5_cqe64 *limit; /* it ends here at the latest; `first` if it is empty */
	uint8_t kind;
};

static inline uint8_t mlx5_opcode_and_owner(const struct mlx5_cqe64 *completion)
{
	return mlx5_op_own(completion) & (0xf0U | MLX5_CQE_OWNER_MASK);
}

static inline struct completion_run mlx5_next_run(const struct mlx5_ring *mlx5, uint32_t most)
{
	const struct mlx5_cqe64 *const first = mlx5_completion(mlx5, mlx5->index);
	const uint32_t until_wrap = mlx5->cq.cqe_cnt - (mlx5->index & (mlx5->cq.cqe_cnt - 1));

	if (!mlx5_is_ready(mlx5, mlx5->index))
		return (struct completion_run){ first, first, 0 };
	barrier_after_completion();
	return (struct completion_run){ first, first + MIN(most, until_wrap),
					mlx5_opcode_and_owner(first) };
}

/* Whether the run goes on to this completion, which may then be read. */
static inline bool mlx5_run_has(const struct completion_run *run,
				const struct mlx5_cqe64 *completion)
{
	if (completion == run->limit || mlx5_opcode_and_owner(completion) != run->kind)
		return false;
	barrier_after_completion();
	return true;
}

/* Creates the CQ and takes it over from libmlx5. */
int mlx5_create_cq(struct mlx5_ring *mlx5, uint32_t entries);

void mlx5_release(struct mlx5_ring *mlx5, uint32_t count);
void mlx5_count_failure(struct mlx5_ring *mlx5, const struct mlx5_cqe64 *completion);

/* Once the receive queue is stopped: discards its completions, and rewrites its requests. */
void mlx5_rewind(struct mlx5_ring *mlx5);

/* Ring operations. */
int mlx5_post(struct ring *ring, uint32_t count);
bool mlx5_pending(struct ring *ring);
void mlx5_arm(struct ring *ring);

#endif
