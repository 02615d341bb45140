// SPDX-License-Identifier: BSD-3-Clause
#include "host/driver.h"

#include <string.h>

#include "base/util.h"

#define MLX5                                                                                       \
	.module = "mlx5_ib", .method = METHOD_SNIFFER, .always_rdma = true,                        \
	.sniffs_functions = true, .sniffs_infiniband_by_firmware = true, .has_mlx5dv = true

/* The drivers that implement IBV_FLOW_ATTR_SNIFFER, and the one with tracers. */
static const struct driver drivers[] = {
	{ "mlx5_core", MLX5, .discards = "rx_discards_phy" },
	{ "mlx5_core.sf", MLX5, .is_subfunction = true },
	{ "mlx4_core", "mlx4_ib", METHOD_SNIFFER, "rx_fifo_errors", .always_rdma = true,
	  .needs_managed_steering = true, .counts_copies = true },
	{ "bnxt_en", "bnxt_re", METHOD_SNIFFER, "rx_total_discard_pkts", .may_lack_queue = true },
	{ "cxgb4", "iw_cxgb4", .method = METHOD_TRACERS },
};

/* What `ethtool -i` calls the interfaces of the first two families, representors included. */
#define MELLANOX_PREFIX "mlx"

static const struct driver other_mellanox = { "", .always_rdma = true };
static const struct driver unknown = { .name = "" };

const struct driver rxe_driver = { "", .method = METHOD_RXE };
const struct driver siw_driver = { "", .method = METHOD_SIW };
const struct driver interface_driver = { "", .method = METHOD_INTERFACE };

const struct driver *driver_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(name, drivers[i].name))
			return &drivers[i];
	return strncmp(name, MELLANOX_PREFIX, strlen(MELLANOX_PREFIX)) ? &unknown : &other_mellanox;
}
