// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/flow.h"

#include <errno.h>

struct ibv_flow *flow_attach(const struct adapter *adapter, struct ibv_qp *qp,
			     struct sniffer_message *message)
{
	/*
	 * Every other type of flow takes packets from their owners. It has no specs, which mlx5
	 * would discard, and no flags: EGRESS would send the copies back onto the wire.
	 */
	struct ibv_flow_attr sniffer = {
		.type = IBV_FLOW_ATTR_SNIFFER,
		.size = sizeof(sniffer),
		.port = (uint8_t)adapter->port->number,
	};
	struct ibv_flow *flow = ibv_create_flow(qp, &sniffer);

	if (!flow)
		adapter_refused(adapter, "create the sniffer flow", errno, message);
	return flow;
}
