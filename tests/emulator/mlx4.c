// SPDX-License-Identifier: BSD-3-Clause
/* A ConnectX-3, after the kernel's hw/mlx4 and include/linux/mlx4/cq.h. */
#include <endian.h>
#include <rdma/mlx4-abi.h>
#include <string.h>

#include "device.h"

struct entry {
	__be32 vlan_my_qpn;
	uint8_t unused4[8];
	__be32 timestamp_16_47;
	uint8_t unused16[4];
	__be32 byte_cnt;
	__be16 wqe_index;
	uint8_t vendor_syndrome;
	uint8_t syndrome;
	uint8_t unused28;
	uint8_t timestamp_0_15[2];
	uint8_t owner_sr_opcode;
};

_Static_assert(sizeof(struct entry) == 32, "struct mlx4_ts_cqe");

enum {
	OPCODE_RECEIVED = 0x01,
	OPCODE_ERROR = 0x1e,
	OWNER = 0x80,
};

static int get_context(struct context *context, const struct exchange *driver)
{
	const struct mlx4_ib_alloc_ucontext_resp out = { .qp_tab_size = 1U << 18 };

	(void)context;
	answer(driver->out, driver->out_size, &out, sizeof(out));
	return 0;
}

static void query_device(const struct emu_device *device, const struct exchange *driver)
{
	struct mlx4_uverbs_ex_query_device_resp out = { .response_length = sizeof(out) };

	if (!device_word(device, "no-clock"))
		out.comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
	answer(driver->out, driver->out_size, &out, sizeof(out));
}

static int page_at(off_t offset)
{
	return offset == 0 ? PAGE_UAR : offset == 3 * PAGE ? PAGE_CLOCK : -1;
}

static void create_cq(struct object *cq, const struct exchange *driver)
{
	const struct mlx4_ib_create_cq *in = driver->in;
	const struct mlx4_ib_create_cq_resp out = { .cqn = cq->number };
	struct entry *entries = pointer_of(in->buf_addr);

	cq->cq.entries = (uint8_t *)entries;
	cq->cq.doorbell = pointer_of(in->db_addr);
	cq->cq.entry_size = sizeof(*entries);
	/* libmlx4 leaves the buffer zeroed, which reads as ready, so the adapter must claim it. */
	for (uint32_t i = 0; i < cq->cq.count; i++)
		entries[i].owner_sr_opcode = OWNER;
	answer(driver->out, driver->out_size, &out, sizeof(out));
}

static uint32_t power_of_two(uint32_t at_least)
{
	uint32_t power = 1;

	while (power < at_least)
		power *= 2;
	return power;
}

static void place_qp(struct object *qp, uint32_t requests, uint32_t segments,
		     const struct exchange *driver)
{
	const struct mlx4_ib_create_qp *in = driver->in;
	const uint32_t size = power_of_two(segments) * 16;
	/* The queue with the larger requests comes first. */
	const uint64_t offset = size > 1U << in->log_sq_stride
					? 0
					: UINT64_C(1) << (in->log_sq_bb_count + in->log_sq_stride);

	qp->rq = (struct receive_queue){
		.requests = pointer_of(in->buf_addr + offset),
		.doorbell = pointer_of(in->db_addr),
		.count = power_of_two(requests),
		.request_size = size,
	};
}

static void complete(const struct object *queue, void *place, bool odd_lap,
		     const struct completion *completion, uint64_t stamp)
{
	struct entry *entry = place;
	const uint8_t opcode = completion->syndrome ? OPCODE_ERROR : OPCODE_RECEIVED;

	memset(entry, 0, offsetof(struct entry, owner_sr_opcode));
	entry->vlan_my_qpn = htobe32(queue->number);
	entry->byte_cnt = htobe32(completion->length);
	entry->wqe_index = htobe16((uint16_t)completion->request);
	entry->syndrome = completion->syndrome;
	entry->timestamp_16_47 = htobe32((uint32_t)(stamp >> 16));
	entry->timestamp_0_15[0] = (uint8_t)(stamp >> 8);
	entry->timestamp_0_15[1] = (uint8_t)stamp;
	__atomic_store_n(&entry->owner_sr_opcode, (uint8_t)(opcode | (odd_lap ? OWNER : 0)),
			 __ATOMIC_RELEASE);
}

/* Its sequence numbers start at 1. */
static struct arm_request read_arm(uint64_t doorbell)
{
	return (struct arm_request){ doorbell >> 32 & 0xffffff, ((doorbell >> 60) - 1) & 3,
				     doorbell & 0xffffff };
}

const struct model mlx4_model = {
	.driver = "mlx4_core",
	.pci_vendor = 0x15b3,
	.pci_id = 0x1003,
	.virtual_pci_id = 0x1004,
	.abi = MLX4_IB_UVERBS_ABI_VERSION,
	.khz = 427000,
	.clock_mask = (UINT64_C(1) << 48) - 1,
	.max_requests = 16351,
	.max_qp_wr = 16351,
	.discards = "rx_fifo_errors",
	.get_context = get_context,
	.query_device = query_device,
	.page_at = page_at,
	.create_cq = create_cq,
	.create_qp = place_qp,
	.complete = complete,
	.read_arm = read_arm,
};
