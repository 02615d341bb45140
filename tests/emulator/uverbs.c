// SPDX-License-Identifier: BSD-3-Clause
/* The kernel's side of each verb, as in core/uverbs_cmd.c and the two drivers. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define MAX_CQ_ENTRIES 4194303U
#define MAX_CQ_PERIOD_US 4095U

struct call {
	struct context *context;
	struct emu_device *device;
	const void *in;
	void *out;
	size_t out_size;
	struct exchange driver;
};

#define ANSWER(call, type, ...)                                                                    \
	answer((call)->out, (call)->out_size, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

static uint32_t handle_of(const struct call *call, const struct object *object)
{
	return object_handle(call->context, object);
}

static int get_context(struct call *call)
{
	const int error = call->device->model->get_context(call->context, &call->driver);
	int ends[2];

	if (error || pipe2(ends, O_CLOEXEC))
		return error ? error : errno;
	call->context->async = ends[1];
	clock_refresh(call->context);
	ANSWER(call, ib_uverbs_get_context_resp, .async_fd = (uint32_t)ends[0],
	       .num_comp_vectors = 1);
	return 0;
}

static int query_device(struct call *call)
{
	const struct emu_device *device = call->device;
	const struct model *model = device->model;

	ANSWER(call, ib_uverbs_ex_query_device_resp,
	       .base = { .vendor_id = 0x02c9,
			 .vendor_part_id = model->pci_id,
			 .max_qp_wr = model->max_requests,
			 .max_sge = 30,
			 .max_cqe = MAX_CQ_ENTRIES,
			 .phys_port_cnt = (uint8_t)device->ports,
			 .device_cap_flags = device_word(device, "no-steering")
						     ? 0
						     : IBV_DEVICE_MANAGED_FLOW_STEERING },
	       .response_length = (uint32_t)call->out_size, .timestamp_mask = model->clock_mask,
	       .hca_core_clock = model->khz);
	model->query_device(device, &call->driver);
	return 0;
}

static int query_port(struct call *call)
{
	const struct ib_uverbs_query_port *in = call->in;

	if (!in->port_num || in->port_num > call->device->ports)
		return EINVAL;
	ANSWER(call, ib_uverbs_query_port_resp,
	       .state = call->device->down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
	       .max_mtu = IBV_MTU_4096, .active_mtu = IBV_MTU_4096,
	       .lid = call->device->infiniband ? call->device->lid : 0,
	       .lmc = (uint8_t)device_number(call->device, "lmc", 0),
	       .port_cap_flags = device_word(call->device, "sm") ? IBV_PORT_SM : 0,
	       .link_layer = call->device->infiniband ? IBV_LINK_LAYER_INFINIBAND
						      : IBV_LINK_LAYER_ETHERNET);
	return 0;
}

static int alloc_pd(struct call *call)
{
	ANSWER(call, ib_uverbs_alloc_pd_resp, handle_of(call, object_add(call->context, PD)));
	return 0;
}

static int dealloc_pd(struct call *call)
{
	const struct ib_uverbs_dealloc_pd *in = call->in;
	struct object *pd = object_get(call->context, in->pd_handle, PD);

	/* A command that was made to fail may have left a user behind. */
	if (pd->users && call->device->has_failed)
		return EBUSY;
	object_remove(call->context, pd);
	return 0;
}

static int reg_mr(struct call *call)
{
	const struct ib_uverbs_reg_mr *in = call->in;
	struct object *mr = object_add(call->context, MR);

	REQUIRE((in->access_flags & (IBV_ACCESS_OPTIONAL_FIRST - 1)) == IBV_ACCESS_LOCAL_WRITE,
		"a capture's memory needs local write access and no other");
	mr->pd = object_use(call->context, in->pd_handle, PD);
	mr->mr = (struct region){ in->start, in->length };
	call->device->census.registered = in->length;
	ANSWER(call, ib_uverbs_reg_mr_resp, handle_of(call, mr), mr->number, mr->number);
	return object_pin(call->context, mr, in->start, in->length);
}

static int dereg_mr(struct call *call)
{
	const struct ib_uverbs_dereg_mr *in = call->in;

	for (const struct object *queue = call->context->objects;
	     queue < call->context->objects + MAX_OBJECTS; queue++)
		REQUIRE((queue->kind != QP && queue->kind != WQ) || queue->rq.state != READY,
			"memory is deregistered under a live QP");
	object_remove(call->context, object_get(call->context, in->mr_handle, MR));
	return 0;
}

static int create_channel(struct call *call)
{
	int ends[2];

	REQUIRE(call->context->channel < 0, "only one completion channel a context is emulated");
	if (pipe2(ends, O_CLOEXEC))
		return errno;
	call->context->channel_reader = ends[0];
	call->context->channel = ends[1];
	ANSWER(call, ib_uverbs_create_comp_channel_resp, (uint32_t)ends[0]);
	return 0;
}

static int add_cq(struct call *call, const struct ib_uverbs_ex_create_cq *in)
{
	struct object *cq;

	if (in->cqe > MAX_CQ_ENTRIES)
		return EINVAL;
	REQUIRE(in->comp_channel < 0 || in->comp_channel == call->context->channel_reader,
		"descriptor %d is no completion channel", in->comp_channel);
	cq = object_add(call->context, CQ);
	cq->cq = (struct completion_queue){
		.count = in->cqe + 1,
		.user_handle = in->user_handle,
		.channel = in->comp_channel < 0 ? -1 : call->context->channel,
	};
	call->device->model->create_cq(cq, &call->driver);
	call->device->census.moderation_us = 0;
	ANSWER(call, ib_uverbs_ex_create_cq_resp, .base = { handle_of(call, cq), in->cqe },
	       .response_length = (uint32_t)call->out_size);
	return object_pin(call->context, cq, (uintptr_t)cq->cq.entries,
			  (uint64_t)cq->cq.count * cq->cq.entry_size);
}

static int create_cq(struct call *call)
{
	const struct ib_uverbs_create_cq *in = call->in;

	return add_cq(call, &(struct ib_uverbs_ex_create_cq){ .user_handle = in->user_handle,
							      .cqe = in->cqe,
							      .comp_channel = in->comp_channel });
}

static int create_cq_ex(struct call *call)
{
	return device_word(call->device, "no-stamps") ? EOPNOTSUPP : add_cq(call, call->in);
}

static int modify_cq(struct call *call)
{
	const struct ib_uverbs_ex_modify_cq *in = call->in;
	struct completion_queue *cq = &object_get(call->context, in->cq_handle, CQ)->cq;

	if (in->attr.cq_period > MAX_CQ_PERIOD_US)
		return EINVAL;
	call->device->census.moderation_us = cq->period_us = in->attr.cq_period;
	cq->period_count = in->attr.cq_count;
	return 0;
}

static int destroy_cq(struct call *call)
{
	const struct ib_uverbs_destroy_cq *in = call->in;
	struct object *cq = object_get(call->context, in->cq_handle, CQ);
	struct ib_uverbs_comp_event_desc unread;
	uint32_t events = cq->cq.events;

	/* The kernel withdraws the events that nobody has read. */
	if (cq->cq.channel >= 0 && !fcntl(call->context->channel_reader, F_SETFL, O_NONBLOCK))
		while (read(call->context->channel_reader, &unread, sizeof(unread)) > 0)
			events--;
	ANSWER(call, ib_uverbs_destroy_cq_resp, .comp_events_reported = events);
	object_remove(call->context, cq);
	return 0;
}

static int check_queue(const struct call *call, uint32_t requests)
{
	if (requests > call->device->model->max_requests)
		return EINVAL;
	/*
	 * get_ts_format() refuses a CQ that asks for cycle counts. libmlx5 passes that flag by
	 * ioctl only, so here the first queue is taken to have asked, and the second not to.
	 */
	if (device_word(call->device, "real-time") && !call->device->refused_stamps) {
		call->device->refused_stamps = true;
		return EOPNOTSUPP;
	}
	return 0;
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

static int create_qp(struct call *call)
{
	const struct ib_uverbs_create_qp *in = call->in;
	struct object *qp;
	int error;

	REQUIRE(in->qp_type == (call->device->infiniband ? IBV_QPT_UD : IBV_QPT_RAW_PACKET),
		"QP type %u cannot sniff", in->qp_type);
	error = call->device->infiniband || has_capability(CAP_NET_RAW)
			? check_queue(call, in->max_recv_wr)
			: EPERM;
	if (error)
		return error;
	qp = object_add(call->context, QP);
	qp->pd = object_use(call->context, in->pd_handle, PD);
	qp->target = object_use(call->context, in->recv_cq_handle, CQ);
	call->device->model->create_qp(qp, in->max_recv_wr, in->max_recv_sge, &call->driver);
	ANSWER(call, ib_uverbs_create_qp_resp, .qp_handle = handle_of(call, qp), .qpn = qp->number,
	       .max_recv_wr = qp->rq.count, .max_recv_sge = in->max_recv_sge);
	return pin_queue(call, qp);
}

static int create_rss_qp(struct call *call)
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

static void set_state(struct receive_queue *rq, enum queue_state state)
{
	if (state == READY && rq->state != READY)
		REQUIRE(!*rq->doorbell, "the doorbell was rung before the queue was ready");
	if (state == RESET)
		rq->consumed = rq->used = 0;
	rq->state = state;
}

static int modify_qp(struct call *call)
{
	const struct ib_uverbs_modify_qp *in = call->in;
	struct receive_queue *rq = &object_get(call->context, in->qp_handle, QP)->rq;

	if (in->qp_state == IBV_QPS_INIT && rq->state == RESET &&
	    in->attr_mask == (IBV_QP_STATE | IBV_QP_PORT |
			      (call->device->infiniband ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0U))) {
		if (!in->port_num || in->port_num > call->device->ports)
			return EINVAL;
		rq->port = in->port_num;
		set_state(rq, INIT);
	} else if (in->qp_state == IBV_QPS_RTR && rq->state == INIT &&
		   in->attr_mask == IBV_QP_STATE) {
		set_state(rq, READY);
		if (needs_firmware(call->device))
			traffic_start(call->device);
	} else {
		REQUIRE(in->qp_state == IBV_QPS_RESET && in->attr_mask == IBV_QP_STATE,
			"a sniffer's QP cannot go from state %d to %u", rq->state, in->qp_state);
		set_state(rq, RESET);
	}
	return 0;
}

static int destroy_qp(struct call *call)
{
	const struct ib_uverbs_destroy_qp *in = call->in;
	struct object *qp = object_get(call->context, in->qp_handle, QP);
	const struct emu_firmware *firmware =
		needs_firmware(call->device) ? emu_firmware(call->device) : NULL;

	REQUIRE(!firmware || firmware->stubborn ||
			(firmware->attached[0] != qp->number &&
			 firmware->attached[1] != qp->number),
		"a QP is destroyed while the firmware sniffs to it");
	object_remove(call->context, qp);
	return 0;
}

static int create_flow(struct call *call)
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

static int destroy_flow(struct call *call)
{
	const struct ib_uverbs_destroy_flow *in = call->in;

	object_remove(call->context, object_get(call->context, in->flow_handle, FLOW));
	return 0;
}

static int create_wq(struct call *call)
{
	const struct ib_uverbs_ex_create_wq *in = call->in;
	const struct mlx5_ib_create_wq *mlx5 = call->driver.in;
	const int error = check_queue(call, mlx5->rq_wqe_count);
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
		.stride = 1U << mlx5->single_stride_log_num_of_bytes,
		.strides = 1U << mlx5->single_wqe_log_num_of_strides,
	};
	ANSWER(call, ib_uverbs_ex_create_wq_resp, .response_length = (uint32_t)call->out_size,
	       .wq_handle = handle_of(call, wq), .max_wr = wq->rq.count, .max_sge = 1,
	       .wqn = wq->number);
	return pin_queue(call, wq);
}

static int modify_wq(struct call *call)
{
	const struct ib_uverbs_ex_modify_wq *in = call->in;
	struct receive_queue *rq = &object_get(call->context, in->wq_handle, WQ)->rq;

	REQUIRE(in->attr_mask == IBV_WQ_ATTR_STATE &&
			(in->wq_state == IBV_WQS_RESET ||
			 (in->wq_state == IBV_WQS_RDY && rq->state == RESET)),
		"a WQ cannot go from state %d to %u", rq->state, in->wq_state);
	set_state(rq, in->wq_state == IBV_WQS_RDY ? READY : RESET);
	return 0;
}

static int destroy_wq(struct call *call)
{
	const struct ib_uverbs_ex_destroy_wq *in = call->in;

	object_remove(call->context, object_get(call->context, in->wq_handle, WQ));
	ANSWER(call, ib_uverbs_ex_destroy_wq_resp, .response_length = (uint32_t)call->out_size);
	return 0;
}

static int create_table(struct call *call)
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

static int destroy_table(struct call *call)
{
	const struct ib_uverbs_ex_destroy_rwq_ind_table *in = call->in;

	object_remove(call->context, object_get(call->context, in->ind_tbl_handle, TABLE));
	return 0;
}

/* An old command begins with its answer's address, if it has one, and its core has a fixed size. */
#define OLD(NAME, function, in, out)                                                               \
	{                                                                                          \
		IB_USER_VERBS_CMD_##NAME, #function, function, sizeof(struct ib_uverbs_##in), out  \
	}
#define OUT(name) sizeof(struct ib_uverbs_##name##_resp)
#define EXTENDED(NAME, function)                                                                   \
	{                                                                                          \
		IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##NAME, #function,          \
			function, 0, 0                                                             \
	}

static const struct command {
	uint32_t number;
	const char *name;
	int (*run)(struct call *call);
	size_t in_size;
	size_t out_size;
} commands[] = {
	OLD(GET_CONTEXT, get_context, get_context, OUT(get_context)),
	OLD(QUERY_DEVICE, query_device, query_device, OUT(query_device)),
	OLD(QUERY_PORT, query_port, query_port, OUT(query_port)),
	OLD(ALLOC_PD, alloc_pd, alloc_pd, OUT(alloc_pd)),
	OLD(DEALLOC_PD, dealloc_pd, dealloc_pd, 0),
	OLD(REG_MR, reg_mr, reg_mr, OUT(reg_mr)),
	OLD(DEREG_MR, dereg_mr, dereg_mr, 0),
	OLD(CREATE_COMP_CHANNEL, create_channel, create_comp_channel, OUT(create_comp_channel)),
	OLD(CREATE_CQ, create_cq, create_cq, OUT(create_cq)),
	OLD(DESTROY_CQ, destroy_cq, destroy_cq, OUT(destroy_cq)),
	OLD(CREATE_QP, create_qp, create_qp, OUT(create_qp)),
	OLD(MODIFY_QP, modify_qp, modify_qp, 0),
	OLD(DESTROY_QP, destroy_qp, destroy_qp, OUT(destroy_qp)),
	EXTENDED(QUERY_DEVICE, query_device),
	EXTENDED(CREATE_CQ, create_cq_ex),
	EXTENDED(MODIFY_CQ, modify_cq),
	EXTENDED(CREATE_QP, create_rss_qp),
	EXTENDED(CREATE_FLOW, create_flow),
	EXTENDED(DESTROY_FLOW, destroy_flow),
	EXTENDED(CREATE_WQ, create_wq),
	EXTENDED(MODIFY_WQ, modify_wq),
	EXTENDED(DESTROY_WQ, destroy_wq),
	EXTENDED(CREATE_RWQ_IND_TBL, create_table),
	EXTENDED(DESTROY_RWQ_IND_TBL, destroy_table),
};

static void unpack(struct call *call, const struct command *command,
		   const struct ib_uverbs_cmd_hdr *header)
{
	const struct ib_uverbs_ex_cmd_hdr *extended = (const void *)(header + 1);
	size_t in_size = command->in_size;
	size_t total_out = (size_t)header->out_words * 4;

	call->in = header + 1;
	call->out_size = MIN(command->out_size, total_out);
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		call->in = extended + 1;
		in_size = (size_t)header->in_words * 8;
		call->out_size = (size_t)header->out_words * 8;
		total_out = call->out_size + (size_t)extended->provider_out_words * 8;
	}
	call->driver.in = (const uint8_t *)call->in + in_size;
	if (!total_out)
		return;
	call->out = memset(pointer_of(extended->response), 0, total_out);
	call->driver.out = (uint8_t *)call->out + call->out_size;
	call->driver.out_size = total_out - call->out_size;
}

static bool is_refused(struct emu_device *device, const struct command *command)
{
	const char *refused = device_word(device, "refuse");

	device->has_failed |= ++device->census.commands == device->failing;
	return device->census.commands == device->failing ||
	       (refused && !strcmp(refused, command->name));
}

int uverbs_command(struct context *context, const void *bytes)
{
	const struct ib_uverbs_cmd_hdr *header = bytes;
	const struct command *command = commands;
	struct call call = { .context = context, .device = context->device };

	REQUIRE(context->owner == getpid(), "a forked child acts on its parent's queues");
	while (command->number != header->command)
		REQUIRE(++command < commands + ARRAY_SIZE(commands), "command 0x%x is not emulated",
			header->command);
	if (call.device->unplugged)
		return EIO;
	if (is_refused(call.device, command))
		return (int)device_number(call.device, "errno", EIO);
	unpack(&call, command, header);
	return command->run(&call);
}
