// SPDX-License-Identifier: BSD-3-Clause
/* A Broadcom BCM57508, after Linux 6.12's hw/bnxt_re: it opens, and refuses a RAW_PACKET QP. */
#include <rdma/bnxt_re-abi.h>

#include "device.h"

#define ENTRY_SIZE 32

static int get_context(struct context *context, const struct exchange *driver)
{
	const struct bnxt_re_uctx_resp out = { .pg_size = PAGE,
					       .cqe_sz = ENTRY_SIZE,
					       .max_cqd = UINT16_MAX };

	(void)context;
	answer(driver->out, driver->out_size, &out, sizeof(out));
	return 0;
}

static void query_device(const struct emu_device *device, const struct exchange *driver)
{
	(void)device, (void)driver;
}

/* A page that it shares with the driver, and the doorbells. */
static int page_at(off_t offset)
{
	return offset ? PAGE_UAR : PAGE_CLOCK_INFO;
}

static void create_cq(struct object *cq, const struct exchange *driver)
{
	const struct bnxt_re_cq_req *in = driver->in;

	cq->cq.entries = pointer_of(in->cq_va);
	cq->cq.entry_size = ENTRY_SIZE;
}

const struct model bnxt_model = {
	.driver = "bnxt_en",
	.pci_vendor = 0x14e4,
	.pci_id = 0x1750,
	.virtual_pci_id = 0x1806,
	.abi = BNXT_RE_ABI_VERSION,
	.max_requests = UINT16_MAX,
	.max_qp_wr = UINT16_MAX,
	.discards = "rx_total_discard_pkts",
	.get_context = get_context,
	.query_device = query_device,
	.page_at = page_at,
	.create_cq = create_cq,
};
