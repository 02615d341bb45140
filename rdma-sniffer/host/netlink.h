/* SPDX-License-Identifier: BSD-3-Clause */
/* What only the kernel's RDMA netlink can tell. Failures return -1. */
#ifndef NETLINK_H
#define NETLINK_H

#include <sys/socket.h>

#include "host/port.h"

struct netlink_port {
	uint32_t index;	  /* the device's */
	uint32_t ifindex; /* 0 if its interface is in another network namespace */
};

int netlink_find_port(const struct port *port, struct netlink_port *found,
		      struct sniffer_message *message);

/* Visits each connection and listener of a device. A listener has no peer's port. */
typedef void netlink_visit(const struct sockaddr_storage *own, const struct sockaddr_storage *peer,
			   void *user);
int netlink_each_connection(uint32_t index, netlink_visit *visit, void *user);

/* As sniffer_qps() and sniffer_users(). */
int netlink_each_qp(const struct port *port, uint32_t number, sniffer_qp_visit *visit, void *user);
void netlink_each_user(const struct port *port, uint32_t domain, sniffer_thread_visit *visit,
		       void *user);

#endif
