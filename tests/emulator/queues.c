// SPDX-License-Identifier: BSD-3-Clause
/* The kernel's side of the verbs on receive queues and flows, as in hw/mlx5/qp.c and fs.c. */
#include <errno.h>
#include <linux/capability.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>

#include "device.h"

/* As set_rq_size() and get_ts_format(). */
static int check_queue(const struct call *call, uint32_t requests, uint32_t cq_handle,
		       enum stamp_format *stamps)
{
	const struct emu_device *device = call->device;
	const struct completion_queue *cq = &object_get(call->context, cq_handle, CQ)->cq;

	if (requests > device_number(device, "requests", device->model->max_requests))
		return EINVAL;
	if (cq->wants_real_time ? device->stamps == ONLY_FREE_RUNNING
				: cq->wants_cycles && device->stamps == ONLY_REAL_TIME)
		return EOPNOTSUPP;
	*stamps = cq->wants_real_time		     ? STAMP_REAL_TIME
		  : device->stamps == ONLY_REAL_TIME ? STAMP_DEFAULT
						     : STAMP_FREE_RUNNING;
	return 0;
}

/* As mlx5_ib_get_counters_id(). An RQ joins it only if firmware has modify_rq_counter_set_id. */
uint8_t kernel_counter_set(const struct emu_device *device)
{
	const char *switchdev = device_word(device, "switchdev");

	if (device_word(device, "fixed-counter") && !device->infiniband)
		return SET_NONE;
	return switchdev && !*switchdev ? SET_OF_VPORTS : SET_OF_PORT;
}

static int pin_queue(const struct call *call, struct object *queue)
{
	struct emu_census *census = &call->device->census;

	census->queues++;
	census->striding = queue->rq.stride;
	census->segments = queue->rq.request_size / 16 - queue->rq.first_segment;
	return object_pin(call->context, queue, (uintptr_t)queue->rq.requests,
			  (uint64_t)queue->rq.count * queue->rq.request_size);
}

int create_qp(struct call *call)
{
	const struct ib_uverbs_create_qp *in = call->in;
	enum stamp_format stamps;
	struct object *qp;
	int error;

	REQUIRE(in->qp_type == (call->device->infiniband ? IBV_QPT_UD : IBV_QPT_RAW_PACKET),
		"QP type %u cannot sniff", in->qp_type);
	error = call->device->infiniband || has_capability(CAP_NET_RAW)
			? check_queue(call, in->max_recv_wr, in->recv_cq_handle, &stamps)
			: EPERM;
	if (error)
		return error;
	/* As bnxt_re_init_qp_type() on Linux 6.12. */
	if (call->device->model == &bnxt_model)
		return EOPNOTSUPP;
	qp = object_add(call->context, QP);
	qp->pd = object_use(call->context, in->pd_handle, PD);
	qp->target = object_use(call->context, in->recv_cq_handle, CQ);
	call->device->model->create_qp(qp, in->max_recv_wr, in->max_recv_sge, &call->driver);
	qp->rq.stamps = stamps;
	ANSWER(call, ib_uverbs_create_qp_resp, .qp_handle = handle_of(call, qp), .qpn = qp->number,
	       .max_recv_wr = qp->rq.count, .max_recv_sge = in->max_recv_sge);
	return pin_queue(call, qp);
}

int create_rss_qp(struct call *call)
{
	const struct ib_uverbs_ex_create_qp *in = call->in;
	const struct mlx5_ib_create_qp_rss *rss = call->driver.in;
	struct object *qp;

	REQUIRE(in->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE, "only RSS QPs are extended");
	if (!has_capability(CAP_NET_RAW))
		return EPERM;
	if (in->qp_type != IBV_QPT_RAW_PACKET || in->create_flags || rss->rx_key_len != 40 ||
	    rss->rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ)
		return EINVAL;
	qp = object_add(call->context, QP);
	qp->pd = object_use(call->context, in->pd_handle, PD);
	qp->target = object_use(call->context, in->rwq_ind_tbl_handle, TABLE);
	ANSWER(call, ib_uverbs_ex_create_qp_resp, .base.qp_handle = handle_of(call, qp),
	       .response_length = (uint32_t)call->out_size);
	return 0;
}

/* MODIFY_RQ names the state that it leaves, and firmware is taken to check that. */
static int set_state(const struct emu_device *device, struct receive_queue *rq,
		     enum queue_state from, enum queue_state to)
{
	const bool is_rq = device->model == &mlx5_model && !device->infiniband;

	if (is_rq && from != rq->state)
		return EINVAL;
	if (to == READY && !device->infiniband)
		REQUIRE(!*rq->doorbell, "the doorbell was rung before the queue was ready");
	if (from == RESET)
		rq->counter_set = kernel_counter_set(device);
	if (to == RESET)
		rq->consumed = rq->used = 0;
	rq->state = rq->remembered = to;
	return 0;
}

/* As query_raw_packet_qp_rq_state(), which also brings the kernel up to date. */
int query_qp(struct call *call)
{
	static const uint8_t states[] = { [RESET] = IBV_QPS_RESET,
					  [INIT] = IBV_QPS_INIT,
					  [READY] = IBV_QPS_RTR,
					  [FAILED] = IBV_QPS_ERR };
	const struct ib_uverbs_query_qp *in = call->in;
	struct receive_queue *rq = &object_get(call->context, in->qp_handle, QP)->rq;

	rq->remembered = rq->state;
	ANSWER(call, ib_uverbs_query_qp_resp, .qp_state = states[rq->state],
	       .cur_qp_state = states[rq->state]);
	return 0;
}

int modify_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *in = call->in;
	struct receive_queue *rq = &object_get(call->context, in->qp_handle, QP)->rq;

	if (in->qp_state == IBV_QPS_INIT && rq->state == RESET &&
	    in->attr_mask == (IBV_QP_STATE | IBV_QP_PORT |
			      (call->device->infiniband ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0U))) {
		if (!in->port_num || in->port_num > call->device->ports)
			return EINVAL;
		rq->port = in->port_num;
		return set_state(call->device, rq, RESET, INIT);
	}
	if (in->qp_state == IBV_QPS_RTR && rq->state == INIT && in->attr_mask == IBV_QP_STATE) {
		if (needs_firmware(call->device))
			traffic_start(call->device);
		return set_state(call->device, rq, INIT, READY);
	}
	REQUIRE(in->qp_state == IBV_QPS_RESET && in->attr_mask == IBV_QP_STATE,
		"a sniffer's QP cannot go from state %d to %u", rq->state, in->qp_state);
	return set_state(call->device, rq, rq->remembered, RESET);
}

int destroy_qp(struct call *call)
{
	const struct ib_uverbs_destroy_qp *in = call->in;
	struct object *qp = object_get(call->context, in->qp_handle, QP);
	const struct emu_firmware *firmware =
		needs_firmware(call->device) ? emu_firmware(call->device) : NULL;

	REQUIRE(!firmware || firmware->stubborn || device_word(call->device, "stubborn") ||
			(firmware->attached[0] != qp->number &&
			 firmware->attached[1] != qp->number),
		"a QP is destroyed while the firmware sniffs to it");
	object_remove(call->context, qp);
	return 0;
}

int create_flow(struct call *call)
{
	const struct ib_uverbs_create_flow *in = call->in;
	const struct ib_uverbs_flow_attr *attr = &in->flow_attr;
	struct emu_device *device = call->device;
	struct object *flow;

	REQUIRE(attr->type == IBV_FLOW_ATTR_SNIFFER && !attr->flags && !attr->num_of_specs,
		"this flow would take packets from their owners");
	REQUIRE(!needs_firmware(device), "mlx5 misreads a flow on a UD QP");
	if (!has_capability(CAP_NET_RAW))
		return EPERM;
	if (device->census.flows >= device_number(device, "sniffers", INT32_MAX))
		return ENOMEM;
	if (!attr->port || attr->port > device->ports)
		return EINVAL;
	if (device_word(device, "vf"))
		return device->model == &mlx4_model ? EINVAL : EOPNOTSUPP;
	if (device_word(device, "no-steering") || device_word(device, "no-sniffer"))
		return EOPNOTSUPP;
	flow = object_add(call->context, FLOW);
	flow->target = object_use(call->context, in->qp_handle, QP);
	flow->rq.port = attr->port;
	ANSWER(call, ib_uverbs_create_flow_resp, .flow_handle = handle_of(call, flow));
	traffic_start(device);
	return 0;
}

int destroy_flow(struct call *call)
{
	const struct ib_uverbs_destroy_flow *in = call->in;

	object_remove(call->context, object_get(call->context, in->flow_handle, FLOW));
	return 0;
}

int create_wq(struct call *call)
{
	const struct ib_uverbs_ex_create_wq *in = call->in;
	const struct mlx5_ib_create_wq *mlx5 = call->driver.in;
	enum stamp_format stamps;
	const int error = check_queue(call, mlx5->rq_wqe_count, in->cq_handle, &stamps);
	struct object *wq;

	REQUIRE(!(in->create_flags & IBV_WQ_FLAGS_DELAY_DROP), "delay-drop would stall the port");
	REQUIRE(mlx5->comp_mask & MLX5_IB_CREATE_WQ_STRIDING_RQ, "only striding WQs are emulated");
	if (error)
		return error;
	wq = object_add(call->context, WQ);
	wq->pd = object_use(call->context, in->pd_handle, PD);
	wq->target = object_use(call->context, in->cq_handle, CQ);
	wq->rq = (struct receive_queue){
		.requests = pointer_of(mlx5->buf_addr),
		.doorbell = pointer_of(mlx5->db_addr),
		.count = mlx5->rq_wqe_count,
		.request_size = 1U << mlx5->rq_wqe_shift,
		.first_segment = 1,
		.user_index = mlx5->user_index,
		.stamps = stamps,
		.stride = 1U << mlx5->single_stride_log_num_of_bytes,
		.strides = 1U << mlx5->single_wqe_log_num_of_strides,
	};
	ANSWER(call, ib_uverbs_ex_create_wq_resp, .response_length = (uint32_t)call->out_size,
	       .wq_handle = handle_of(call, wq), .max_wr = wq->rq.count, .max_sge = 1,
	       .wqn = wq->number);
	return pin_queue(call, wq);
}

int modify_wq(struct call *call)
{
	const struct ib_uverbs_ex_modify_wq *in = call->in;
	struct receive_queue *rq = &object_get(call->context, in->wq_handle, WQ)->rq;
	const bool names_state = in->attr_mask & IBV_WQ_ATTR_CURR_STATE;

	REQUIRE((in->attr_mask & ~(uint32_t)IBV_WQ_ATTR_CURR_STATE) == IBV_WQ_ATTR_STATE &&
			(!names_state || in->curr_wq_state == IBV_WQS_ERR) &&
			(in->wq_state == IBV_WQS_RESET ||
			 (in->wq_state == IBV_WQS_RDY && rq->state == RESET)),
		"a WQ cannot go from state %d to %u", rq->state, in->wq_state);
	return set_state(call->device, rq, names_state ? FAILED : rq->remembered,
			 in->wq_state == IBV_WQS_RDY ? READY : RESET);
}

int destroy_wq(struct call *call)
{
	const struct ib_uverbs_ex_destroy_wq *in = call->in;

	object_remove(call->context, object_get(call->context, in->wq_handle, WQ));
	ANSWER(call, ib_uverbs_ex_destroy_wq_resp, .response_length = (uint32_t)call->out_size);
	return 0;
}

int create_table(struct call *call)
{
	const struct ib_uverbs_ex_create_rwq_ind_table *in = call->in;
	struct object *table = object_add(call->context, TABLE);

	REQUIRE(!in->log_ind_tbl_size, "only tables of one WQ are emulated");
	table->target = object_use(call->context, in->wq_handles[0], WQ);
	ANSWER(call, ib_uverbs_ex_create_rwq_ind_table_resp,
	       .response_length = (uint32_t)call->out_size,
	       .ind_tbl_handle = handle_of(call, table));
	return 0;
}

int destroy_table(struct call *call)
{
	const struct ib_uverbs_ex_destroy_rwq_ind_table *in = call->in;

	object_remove(call->context, object_get(call->context, in->ind_tbl_handle, TABLE));
	return 0;
}
