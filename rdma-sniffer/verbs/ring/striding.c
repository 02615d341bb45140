// SPDX-License-Identifier: BSD-3-Clause
/*
 * One striding WQ behind an RSS QP. A slot is cut into strides, and each packet takes only as many
 * as it needs. libmlx5's own post and poll do not understand this queue.
 */
#include <endian.h>
#include <errno.h>

#include "base/util.h"
#include "verbs/ring/mlx5.h"
#include "verbs/ring/queues.h"

#define LOG_MIN_STRIDE 8U
#define LOG_STRIDES 9U /* the fewest to a slot that every striding adapter takes */
#define STRIDES (1U << LOG_STRIDES)
#define MIN_SLOTS 16U
#define DEFAULT_BYTES (128 * MIB)
#define TOEPLITZ_KEY_SIZE 40

/* The fields of a striding completion's byte_cnt. */
#define IS_FILLER (1U << 31)
#define STRIDES_SHIFT 16
#define STRIDES_MASK 0x3fffU
#define LENGTH_MASK 0xffffU

struct striding {
	struct mlx5_ring mlx5;
	struct ibv_rwq_ind_table *table;
	uint32_t log_stride;
	uint32_t used;	/* strides of the slot being read */
	uint32_t known; /* completions from the next one on that have been seen to be ready */
};

static struct striding *striding_of(struct ring *ring)
{
	return (struct striding *)ring;
}

static int measure(struct ring *ring, const struct ring_request *request,
		   struct ring_limits *limits)
{
	const struct ibv_device_attr_ex *device = &ring->adapter->limits;
	struct mlx5dv_context mlx5 = { .comp_mask = MLX5DV_CONTEXT_MASK_STRIDING_RQ };
	const struct mlx5dv_striding_rq_caps *caps = &mlx5.striding_rq_caps;
	const uint64_t wanted = request->exact_bytes ? request->exact_bytes : request->min_bytes;
	uint32_t log_stride = LOG_MIN_STRIDE;

	if (ring->adapter->port->infiniband || mlx5dv_query_device(ring->adapter->context, &mlx5) ||
	    !ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_RAW_PACKET))
		return EPROTO;
	/* The CQ needs an entry for each stride, so a ring too large for that gets longer strides.
	 */
	limits->max_slots = MIN(((uint32_t)device->orig_attr.max_cqe + 1) / STRIDES, MAX_SLOTS);
	while (log_stride < caps->max_single_stride_log_num_of_bytes &&
	       wanted >> (log_stride + LOG_STRIDES) > limits->max_slots)
		log_stride++;
	striding_of(ring)->log_stride = log_stride;
	ring->stride = ring->slot_bytes = STRIDES << log_stride;
	limits->min_slots = MIN_SLOTS;
	limits->default_slots = (uint32_t)(DEFAULT_BYTES / ring->stride);
	limits->packed = true;
	return 0;
}

static int create_wq(struct striding *striding)
{
	struct mlx5_ring *mlx5 = &striding->mlx5;
	struct ring *ring = &mlx5->ring;
	/* Never IBV_WQ_FLAGS_DELAY_DROP, which would make the whole port wait for us. */
	struct ibv_wq_init_attr attributes = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = ring->slots,
		.max_sge = 1,
		.pd = ring->adapter->pd,
		.cq = ring->cq,
	};
	struct mlx5dv_wq_init_attr strides = {
		.comp_mask = MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ,
		.striding_rq_attrs = { striding->log_stride, LOG_STRIDES, 0 },
	};
	struct mlx5dv_rwq wq = { 0 };

	ring->step = "create a striding queue";
	ring->wq = mlx5dv_create_wq(ring->adapter->context, &attributes, &strides);
	if (!ring->wq)
		return last_error();
	if (mlx5dv_init_obj(&(struct mlx5dv_obj){ .rwq = { ring->wq, &wq } }, MLX5DV_OBJ_RWQ) ||
	    wq.stride != sizeof(struct mlx5_mprq_wqe))
		return EPROTO;
	mlx5->segments = (uint8_t *)wq.buf + offsetof(struct mlx5_mprq_wqe, dseg);
	mlx5->request_size = wq.stride;
	mlx5->requests = wq.wqe_cnt;
	mlx5->doorbell = wq.dbrec;
	return 0;
}

/* With one queue in the table nothing is hashed, but the kernel still wants a key. */
static int create_qp(struct striding *striding)
{
	struct ring *ring = &striding->mlx5.ring;
	struct ibv_context *context = ring->adapter->context;
	uint8_t key[TOEPLITZ_KEY_SIZE] = { 0 };
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = &ring->wq };
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = ring->adapter->pd,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, 0 },
	};

	ring->step = "create an RSS queue pair";
	striding->table = attributes.rwq_ind_tbl = ibv_create_rwq_ind_table(context, &table);
	if (striding->table)
		ring->qp = ibv_create_qp_ex(context, &attributes);
	return ring->qp ? 0 : last_error();
}

static int create(struct ring *ring)
{
	/* libmlx5 adds one and rounds up to a power of two, and all of those can be filled. */
	int error = mlx5_create_cq(mlx5_of(ring), ring->slots * STRIDES - 1);

	if (!error)
		error = create_wq(striding_of(ring));
	return error ? error : create_qp(striding_of(ring));
}

static void destroy(struct ring *ring)
{
	const struct striding *striding = striding_of(ring);

	if (striding->table)
		ibv_destroy_rwq_ind_table(striding->table);
	if (ring->wq)
		ibv_destroy_wq(ring->wq);
}

static int set_state(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(
		wq, &(struct ibv_wq_attr){ .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state });
}

/* The command names the state that it leaves. The kernel thinks it RDY, and a WQ cannot be asked.
 */
static int stop(struct ring *ring)
{
	struct ibv_wq_attr from_error = {
		.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
		.wq_state = IBV_WQS_RESET,
		.curr_wq_state = IBV_WQS_ERR,
	};

	if (ring->wq->state == IBV_WQS_RESET ||
	    (ring->stalled && !ibv_modify_wq(ring->wq, &from_error)))
		return 0;
	return set_state(ring->wq, IBV_WQS_RESET);
}

static int reset(struct ring *ring)
{
	struct striding *striding = striding_of(ring);
	const int error = stop(ring);

	if (error)
		return error;
	mlx5_rewind(&striding->mlx5);
	striding->used = striding->known = 0;
	return set_state(ring->wq, IBV_WQS_RDY);
}

static uint32_t take(struct ring *ring, struct sniffer_packet *restrict packets)
{
	struct striding *striding = striding_of(ring);
	struct mlx5_ring *mlx5 = &striding->mlx5;
	const uint8_t *slot = ring_slot(ring, ring->read_slot);
	const uint32_t log_stride = striding->log_stride;
	struct completion_run run = mlx5_next_run(mlx5, ring->batch);
	const struct mlx5_cqe64 *completion = run.first;
	const bool failed = run.first != run.limit && !mlx5_is_packet(run.first);
	struct sniffer_packet *packet = packets;
	uint32_t used = striding->used, count;

	if (unlikely(failed)) {
		mlx5_count_failure(mlx5, run.first);
		run.limit = run.first + 1;
	}
	/* A batch ends with its slot, so that the reader never holds more than one. */
	for (; used < STRIDES && mlx5_run_has(&run, completion); completion++) {
		const uint32_t fields = be32toh(completion->byte_cnt);
		const uint32_t length = fields & LENGTH_MASK;
		const uint8_t *data =
			slot + ((size_t)be16toh(completion->wqe_counter) << log_stride);

		if (likely(!failed && !(fields & IS_FILLER))) {
			__builtin_prefetch(data);
			*packet++ = (struct sniffer_packet){ data, length, length,
							     be64toh(completion->timestamp) };
		}
		used += fields >> STRIDES_SHIFT & STRIDES_MASK;
	}
	if (used >= STRIDES) {
		used = 0;
		ring_consume(ring, 1);
	}
	count = (uint32_t)(completion - run.first);
	striding->used = used;
	striding->known -= MIN(striding->known, count);
	mlx5_release(mlx5, count);
	return (uint32_t)(packet - packets);
}

static bool are_ready(const struct mlx5_ring *mlx5, uint32_t count)
{
	return count <= mlx5->cq.cqe_cnt && mlx5_is_ready(mlx5, mlx5->index + count - 1);
}

/* From those already known, in steps that double until one goes too far, and then halve. */
static uint32_t count_all_ready(const struct mlx5_ring *mlx5, uint32_t known)
{
	uint32_t step = 1;

	for (; are_ready(mlx5, known + step); step *= 2)
		known += step;
	while ((step /= 2))
		if (are_ready(mlx5, known + step))
			known += step;
	return known;
}

/* The newest completion names the slot that the adapter has got to. */
static bool reached(struct ring *ring, uint32_t request)
{
	struct striding *striding = striding_of(ring);
	const struct mlx5_ring *mlx5 = &striding->mlx5;
	const uint32_t known = count_all_ready(mlx5, striding->known);
	uint32_t newest;

	striding->known = known;
	if (!known)
		return false;
	barrier_after_completion();
	newest = be16toh(mlx5_completion(mlx5, mlx5->index + known - 1)->wqe_id);
	return ((newest - ring->consumed) & (mlx5->requests - 1)) >= request - ring->consumed;
}

const struct ring_ops striding_ring = {
	.name = "striding",
	.size = sizeof(struct striding),
	.measure = measure,
	.create = create,
	.destroy = destroy,
	.reset = reset,
	.post = mlx5_post,
	.take = take,
	.pending = mlx5_pending,
	.reached = reached,
	.arm = mlx5_arm,
};
