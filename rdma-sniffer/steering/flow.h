/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef STEERING_FLOW_H
#define STEERING_FLOW_H

#include "adapter.h"

/* Copies both directions of the adapter's port to a QP, until ibv_destroy_flow(). */
struct ibv_flow *flow_attach(const struct adapter *adapter, struct ibv_qp *qp,
			     struct sniffer_message *message);

#endif
