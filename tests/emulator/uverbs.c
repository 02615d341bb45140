// SPDX-License-Identifier: BSD-3-Clause
/* The kernel's side of each verb, as in core/uverbs_cmd.c and the drivers. queues.c has more. */
#include <errno.h>
#include <fcntl.h>
#include <rdma/bnxt_re-abi.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define MAX_CQ_ENTRIES 4194303U
#define MAX_CQ_PERIOD_US 4095U

static int get_context(struct call *call)
{
	int error = call->device->model->get_context(call->context, &call->driver);
	int events = -1;

	/* Through ioctl, a later command asks for the events' descriptor. */
	if (!error && call->out_size)
		error = context_open_events(call->context, &events);
	if (error)
		return error;
	clock_refresh(call->context);
	ANSWER(call, ib_uverbs_get_context_resp, .async_fd = (uint32_t)events,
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
			 .max_qp_wr = model->max_qp_wr,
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
	       .state = has_link(call->device, in->port_num) ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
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
	if (call->device->model == &bnxt_model)
		answer(call->driver.out, call->driver.out_size,
		       &(struct bnxt_re_pd_resp){ .dbr = PAGE }, sizeof(struct bnxt_re_pd_resp));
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
	call->device->census.relaxed = in->access_flags & IBV_ACCESS_RELAXED_ORDERING;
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
		.wants_cycles = in->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION,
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
	const struct ib_uverbs_ex_create_cq *in = call->in;

	return in->flags && device_word(call->device, "no-stamps") ? EOPNOTSUPP : add_cq(call, in);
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
	OLD(QUERY_QP, query_qp, query_qp, OUT(query_qp)),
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

int uverbs_admit(const struct context *context, const char *command)
{
	struct emu_device *device = context->device;
	const char *refused = device_word(device, "refuse");

	REQUIRE(context->owner == getpid(), "a forked child acts on its parent's queues");
	if (device->unplugged)
		return EIO;
	device->has_failed |= ++device->census.commands == device->failing;
	if (device->census.commands == device->failing || (refused && !strcmp(refused, command)))
		return (int)device_number(device, "errno", EIO);
	return 0;
}

static const struct command *find_command(uint32_t number)
{
	const struct command *command = commands;

	while (command->number != number)
		REQUIRE(++command < commands + ARRAY_SIZE(commands), "command 0x%x is not emulated",
			number);
	return command;
}

int uverbs_run(struct call *call, uint32_t number)
{
	const struct command *command = find_command(number);
	const int error = uverbs_admit(call->context, command->name);

	return error ? error : command->run(call);
}

int uverbs_write(struct context *context, const void *bytes)
{
	const struct ib_uverbs_cmd_hdr *header = bytes;
	struct call call = { .context = context, .device = context->device };

	/* As ib_safe_file_access(). */
	if (context->opener != geteuid())
		return EACCES;
	context->device->census.writes++;
	unpack(&call, find_command(header->command), header);
	return uverbs_run(&call, header->command);
}
