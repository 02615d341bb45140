// SPDX-License-Identifier: BSD-3-Clause
/* A ConnectX-5, after the kernel's hw/mlx5 and include/linux/mlx5/device.h. */
#include <endian.h>
#include <errno.h>
#include <rdma/mlx5-abi.h>
#include <string.h>

#include "device.h"

#define MAX_REQUESTS 32768U

struct entry {
	uint8_t unused0[2];
	__be16 wqe_id;
	uint8_t unused4[28];
	__be32 srqn_uidx;
	uint8_t unused36[8];
	__be32 byte_cnt;
	union {
		__be64 timestamp;
		struct {
			uint8_t unused48[7];
			uint8_t syndrome;
		};
	};
	__be32 sop_drop_qpn;
	__be16 wqe_counter;
	uint8_t signature;
	uint8_t op_own;
};

_Static_assert(sizeof(struct entry) == 64, "struct mlx5_cqe64");

enum {
	OPCODE_RECEIVED = 2,
	OPCODE_RECEIVE_ERROR = 14,
};

static int get_context(struct context *context, const struct exchange *driver)
{
	const struct mlx5_ib_alloc_ucontext_req_v2 *in = driver->in;
	const struct emu_device *device = context->device;
	struct mlx5_ib_alloc_ucontext_resp out = {
		.qp_tab_size = 1U << 18,
		.bf_reg_size = 512,
		.tot_bfregs = 2,
		.cache_line_size = 64,
		.max_sq_desc_sz = 1024,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = MAX_REQUESTS,
		.max_recv_wr = (uint32_t)device_number(device, "requests", MAX_REQUESTS),
		.num_ports = (uint16_t)device->ports,
		.response_length = sizeof(out),
		.cqe_version = 1,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE,
		.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
		.log_uar_size = 12,
		.num_uars_per_page = 1,
		.dump_fill_mkey = NULL_KEY,
	};

	/* DEVX exists only through ioctl. */
	context->devx = in->flags & MLX5_IB_ALLOC_UCTX_DEVX;
	if (context->devx && (device_word(device, "no-ioctl") || device_word(device, "no-devx")))
		return EOPNOTSUPP;
	if (device->stamps != ONLY_FREE_RUNNING && !device_word(device, "old-kernel"))
		out.comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_REAL_TIME_TS;
	if (!device_word(device, "no-clock"))
		out.comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;
	if (!device_word(device, "no-null-mr"))
		out.comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY;
	answer(driver->out, driver->out_size, &out, sizeof(out));
	return 0;
}

static void query_device(const struct emu_device *device, const struct exchange *driver)
{
	struct mlx5_ib_query_device_resp out = { .response_length = sizeof(out) };

	if (!device_word(device, "no-striding"))
		out.striding_rq_caps = (struct mlx5_ib_striding_rq_caps){
			6, 13, 9, 16, 1U << IBV_QPT_RAW_PACKET, 0
		};
	answer(driver->out, driver->out_size, &out, sizeof(out));
}

static int page_at(off_t offset)
{
	switch ((uint64_t)offset / PAGE >> 8) {
	case MLX5_IB_MMAP_REGULAR_PAGE:
	case MLX5_IB_MMAP_NC_PAGE:
		return PAGE_UAR;
	case MLX5_IB_MMAP_CORE_CLOCK:
		return PAGE_CLOCK;
	case MLX5_IB_MMAP_CLOCK_INFO:
		return PAGE_CLOCK_INFO;
	default:
		return -1;
	}
}

static void create_cq(struct object *cq, const struct exchange *driver)
{
	const struct mlx5_ib_create_cq *in = driver->in;
	const struct mlx5_ib_create_cq_resp out = { .cqn = cq->number };

	REQUIRE(!in->cqe_comp_en, "compressed completions have no time stamps");
	cq->cq.entries = pointer_of(in->buf_addr);
	cq->cq.doorbell = pointer_of(in->db_addr);
	cq->cq.entry_size = in->cqe_size;
	cq->cq.wants_real_time = in->flags & MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS;
	answer(driver->out, driver->out_size, &out, sizeof(out));
}

static void place_qp(struct object *qp, uint32_t requests, uint32_t segments,
		     const struct exchange *driver)
{
	const struct mlx5_ib_create_qp *in = driver->in;

	(void)requests, (void)segments;
	qp->rq = (struct receive_queue){
		.requests = pointer_of(in->buf_addr),
		.doorbell = pointer_of(in->db_addr),
		.count = in->rq_wqe_count,
		.request_size = 1U << in->rq_wqe_shift,
		.first_segment = in->flags & MLX5_QP_FLAG_SIGNATURE ? 1 : 0,
		.user_index = in->uidx,
	};
}

static void complete(const struct object *queue, void *place, bool odd_lap,
		     const struct completion *completion, uint64_t stamp)
{
	/* In a 128-byte CQ, the entry is the second half. */
	struct entry *entry =
		(void *)((uint8_t *)place + queue->target->cq.entry_size - sizeof(*entry));
	const uint8_t opcode = completion->syndrome ? OPCODE_RECEIVE_ERROR
			       : completion->opcode ? completion->opcode
						    : OPCODE_RECEIVED;

	memset(entry, 0, offsetof(struct entry, op_own));
	entry->srqn_uidx = htobe32(queue->rq.user_index);
	entry->sop_drop_qpn = htobe32(queue->number);
	entry->byte_cnt = htobe32((uint32_t)completion->filler << 31 | completion->strides << 16 |
				  completion->length);
	if (queue->rq.stride)
		entry->wqe_id = htobe16((uint16_t)completion->request);
	entry->wqe_counter = htobe16(
		(uint16_t)(queue->rq.stride ? completion->first_stride : completion->request));
	if (completion->syndrome)
		entry->syndrome = completion->syndrome;
	else
		entry->timestamp = htobe64(stamp);
	__atomic_store_n(&entry->op_own, (uint8_t)(opcode << 4 | odd_lap), __ATOMIC_RELEASE);
}

static struct arm_request read_arm(uint64_t doorbell)
{
	REQUIRE(!(doorbell >> 56 & 0xf), "the CQ is armed for solicited events only");
	return (struct arm_request){ doorbell & 0xffffff, doorbell >> 60 & 3,
				     doorbell >> 32 & 0xffffff };
}

const struct model mlx5_model = {
	.driver = "mlx5_core",
	.pci_vendor = 0x15b3,
	.pci_id = 0x1017,
	.virtual_pci_id = 0x1018,
	.abi = MLX5_IB_UVERBS_ABI_VERSION,
	.khz = 156250,
	.clock_mask = INT64_MAX,
	.max_requests = MAX_REQUESTS,
	.max_qp_wr = MAX_REQUESTS / 4, /* as mlx5_ib_calc_max_qp_wr() */
	.discards = "rx_discards_phy",
	.get_context = get_context,
	.query_device = query_device,
	.page_at = page_at,
	.create_cq = create_cq,
	.create_qp = place_qp,
	.complete = complete,
	.read_arm = read_arm,
};
