// SPDX-License-Identifier: BSD-3-Clause
/*
 * The kernel's ioctl interface, as in core/uverbs_ioctl.c and uverbs_std_types_*.c. Each method
 * becomes the older command that does the same.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <string.h>

#include "device.h"

#define OLD(NAME) IB_USER_VERBS_CMD_##NAME
#define EXTENDED(NAME) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##NAME)

struct request {
	struct context *context;
	struct ib_uverbs_ioctl_hdr *header;
};

static struct ib_uverbs_attr *find(const struct request *request, uint16_t id)
{
	for (uint16_t i = 0; i < request->header->num_attrs; i++)
		if (request->header->attrs[i].attr_id == id)
			return &request->header->attrs[i];
	return NULL;
}

/* Up to eight bytes lie in the attribute itself. */
static const void *input(const struct request *request, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = find(request, id);

	if (!attribute)
		return NULL;
	return attribute->len <= sizeof(attribute->data) ? &attribute->data
							 : pointer_of(attribute->data);
}

/* A constant, a handle or a descriptor. */
static uint32_t number(const struct request *request, uint16_t id, uint32_t otherwise)
{
	return find(request, id) ? (uint32_t)find(request, id)->data : otherwise;
}

static size_t size_of(const struct request *request, uint16_t id)
{
	return find(request, id) ? find(request, id)->len : 0;
}

static void *output(const struct request *request, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = find(request, id);

	return attribute ? memset(pointer_of(attribute->data), 0, attribute->len) : NULL;
}

static void put(const struct request *request, uint16_t id, uint32_t value)
{
	answer(output(request, id), size_of(request, id), &value, sizeof(value));
}

static int run(const struct request *request, uint32_t command, const void *in, void *out,
	       size_t out_size)
{
	struct call call = { request->context,
			     request->context->device,
			     in,
			     out,
			     out_size,
			     { input(request, UVERBS_ATTR_UHW_IN),
			       output(request, UVERBS_ATTR_UHW_OUT),
			       size_of(request, UVERBS_ATTR_UHW_OUT) } };

	return uverbs_run(&call, command);
}

static int invoke_write(const struct request *request)
{
	/* This is how libibverbs learns that the method exists. */
	if (!find(request, UVERBS_ATTR_CORE_IN))
		return ENOSPC;
	return run(request, number(request, UVERBS_ATTR_WRITE_CMD, 0),
		   input(request, UVERBS_ATTR_CORE_IN), output(request, UVERBS_ATTR_CORE_OUT),
		   size_of(request, UVERBS_ATTR_CORE_OUT));
}

static int get_context(const struct request *request)
{
	put(request, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, 1);
	put(request, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT,
	    IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS);
	return run(request, OLD(GET_CONTEXT), NULL, NULL, 0);
}

static int allocate_events(const struct request *request)
{
	int fd = -1, error = uverbs_admit(request->context, "alloc_async_fd");

	if (!error)
		error = context_open_events(request->context, &fd);
	find(request, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE)->data_s64 = fd;
	return error;
}

static int query_port(const struct request *request)
{
	const struct ib_uverbs_query_port in = {
		.port_num = (uint8_t)number(request, UVERBS_ATTR_QUERY_PORT_PORT_NUM, 0)
	};

	return run(request, OLD(QUERY_PORT), &in, output(request, UVERBS_ATTR_QUERY_PORT_RESP),
		   sizeof(struct ib_uverbs_query_port_resp));
}

static int new_cq(const struct request *request)
{
	const struct ib_uverbs_ex_create_cq in = {
		.user_handle = find(request, UVERBS_ATTR_CREATE_CQ_USER_HANDLE)->data,
		.cqe = number(request, UVERBS_ATTR_CREATE_CQ_CQE, 0),
		.comp_channel =
			(int32_t)number(request, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, UINT32_MAX),
		.flags = number(request, UVERBS_ATTR_CREATE_CQ_FLAGS, 0),
	};
	struct ib_uverbs_ex_create_cq_resp out = { 0 };
	const int error = run(request, EXTENDED(CREATE_CQ), &in, &out, sizeof(out));

	find(request, UVERBS_ATTR_CREATE_CQ_HANDLE)->data = out.base.cq_handle;
	put(request, UVERBS_ATTR_CREATE_CQ_RESP_CQE, out.base.cqe);
	return error;
}

static int new_qp(const struct request *request)
{
	const struct ib_uverbs_qp_cap *wanted = input(request, UVERBS_ATTR_CREATE_QP_CAP);
	const uint32_t pd = number(request, UVERBS_ATTR_CREATE_QP_PD_HANDLE, 0);
	const uint8_t type = (uint8_t)number(request, UVERBS_ATTR_CREATE_QP_TYPE, 0);
	const struct ib_uverbs_create_qp plain = {
		.pd_handle = pd,
		.recv_cq_handle = number(request, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, 0),
		.max_recv_wr = wanted->max_recv_wr,
		.max_recv_sge = wanted->max_recv_sge,
		.qp_type = type,
	};
	const struct ib_uverbs_ex_create_qp rss = {
		.pd_handle = pd,
		.qp_type = type,
		.comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE,
		.create_flags = number(request, UVERBS_ATTR_CREATE_QP_FLAGS, 0),
		.rwq_ind_tbl_handle = number(request, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE, 0),
	};
	struct ib_uverbs_create_qp_resp out = { 0 };
	const int error = find(request, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE)
				  ? run(request, EXTENDED(CREATE_QP), &rss, &out, sizeof(out))
				  : run(request, OLD(CREATE_QP), &plain, &out, sizeof(out));

	if (error)
		return error;
	find(request, UVERBS_ATTR_CREATE_QP_HANDLE)->data = out.qp_handle;
	put(request, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, out.qpn);
	*(struct ib_uverbs_qp_cap *)output(request, UVERBS_ATTR_CREATE_QP_RESP_CAP) =
		(struct ib_uverbs_qp_cap){ .max_recv_wr = out.max_recv_wr,
					   .max_recv_sge = out.max_recv_sge };
	return 0;
}

static int new_wq(const struct request *request)
{
	const struct ib_uverbs_ex_create_wq in = {
		.pd_handle = number(request, UVERBS_ATTR_CREATE_WQ_PD_HANDLE, 0),
		.cq_handle = number(request, UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, 0),
		.create_flags = number(request, UVERBS_ATTR_CREATE_WQ_FLAGS, 0),
	};
	struct ib_uverbs_ex_create_wq_resp out = { 0 };
	const int error = run(request, EXTENDED(CREATE_WQ), &in, &out, sizeof(out));

	find(request, UVERBS_ATTR_CREATE_WQ_HANDLE)->data = out.wq_handle;
	put(request, UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, out.max_wr);
	put(request, UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, out.max_sge);
	put(request, UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, out.wqn);
	return error;
}

/* Every kind of object has its handle in attribute 0, and any count of its events in 1. */
static int destroy(const struct request *request)
{
	const uint32_t handle = number(request, 0, 0);
	void *events = output(request, 1);

	switch (request->header->object_id) {
	case UVERBS_OBJECT_PD:
		return run(request, OLD(DEALLOC_PD), &(struct ib_uverbs_dealloc_pd){ handle }, NULL,
			   0);
	case UVERBS_OBJECT_MR:
		return run(request, OLD(DEREG_MR), &(struct ib_uverbs_dereg_mr){ handle }, NULL, 0);
	case UVERBS_OBJECT_CQ:
		return run(request, OLD(DESTROY_CQ),
			   &(struct ib_uverbs_destroy_cq){ .cq_handle = handle }, events,
			   size_of(request, 1));
	case UVERBS_OBJECT_QP:
		return run(request, OLD(DESTROY_QP),
			   &(struct ib_uverbs_destroy_qp){ .qp_handle = handle }, NULL, 0);
	case UVERBS_OBJECT_WQ:
		return run(request, EXTENDED(DESTROY_WQ),
			   &(struct ib_uverbs_ex_destroy_wq){ .wq_handle = handle }, NULL, 0);
	case UVERBS_OBJECT_FLOW:
		return run(request, EXTENDED(DESTROY_FLOW),
			   &(struct ib_uverbs_destroy_flow){ .flow_handle = handle }, NULL, 0);
	default:
		return run(request, EXTENDED(DESTROY_RWQ_IND_TBL),
			   &(struct ib_uverbs_ex_destroy_rwq_ind_table){ .ind_tbl_handle = handle },
			   NULL, 0);
	}
}

static int general_command(const struct request *request)
{
	return devx_general(request->context, input(request, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN),
			    output(request, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT));
}

static int create_command(const struct request *request)
{
	uint64_t handle = 0;
	const int error =
		devx_create(request->context, input(request, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN),
			    output(request, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT), &handle);

	find(request, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE)->data = handle;
	return error;
}

static int modify_command(const struct request *request)
{
	return devx_modify(request->context,
			   number(request, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE, 0),
			   input(request, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN),
			   output(request, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT));
}

static int query_command(const struct request *request)
{
	return devx_query(request->context, number(request, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE, 0),
			  input(request, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN),
			  output(request, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT));
}

static int destroy_command(const struct request *request)
{
	return devx_destroy(request->context,
			    number(request, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE, 0));
}

static const struct method {
	uint16_t object;
	uint16_t method;
	int (*run)(const struct request *request);
} methods[] = {
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, invoke_write },
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, get_context },
	{ UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, query_port },
	{ UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, allocate_events },
	{ UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, new_cq },
	{ UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, new_qp },
	{ UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_CREATE, new_wq },
	{ UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY, destroy },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY, destroy },
	{ UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY, destroy },
	{ UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY, destroy },
	{ UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_DESTROY, destroy },
	{ UVERBS_OBJECT_FLOW, UVERBS_METHOD_FLOW_DESTROY, destroy },
	{ UVERBS_OBJECT_RWQ_IND_TBL, UVERBS_METHOD_RWQ_IND_TBL_DESTROY, destroy },
	{ MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, general_command },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE, create_command },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY, modify_command },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY, query_command },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY, destroy_command },
};

int uverbs_ioctl(struct context *context, void *header)
{
	const struct request request = { context, header };

	if (device_word(context->device, "no-ioctl"))
		return ENOTTY;
	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods);
	     method++)
		if (method->object == request.header->object_id &&
		    method->method == request.header->method_id)
			return method->run(&request);
	return EPROTONOSUPPORT;
}
