/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef STEERING_FLOW_H
#define STEERING_FLOW_H

#include "verbs/adapter.h"

/* Copies both directions of the adapter's port to a QP, until ibv_destroy_flow(). Never for a UD
 * QP on mlx5, where the driver would read the flow's destination from a field that is not set. */
struct ibv_flow *flow_attach(const struct adapter *adapter, struct ibv_qp *qp,
			     struct sniffer_message *message);

#endif
