/* SPDX-License-Identifier: BSD-3-Clause */
/* The refusals and warnings that more than one part may have to make. A refusal returns -1. */
#ifndef REFUSAL_H
#define REFUSAL_H

#include "base/capability.h"
#include "base/message.h"
#include "host/interface.h"
#include "host/port.h"

#define USE_A_MIRROR                                                                               \
	"mirror its switch port to a spare interface, and capture rdma:THAT-INTERFACE,ring=netdev"

static inline int refuse_without_net_raw(const struct port *port, struct sniffer_message *message)
{
	if (has_capability(CAP_NET_RAW))
		return fail_as(
			message, SNIFFER_DENIED,
			"%s needs CAP_NET_RAW in the host's own user namespace, which a rootless "
			"container lacks; capture on the host, or in a container that root starts",
			port->name);
	return fail_as(
		message, SNIFFER_DENIED,
		"%s needs CAP_NET_RAW; run as root, or give the program that capability with "
		"setcap",
		port->name);
}

static inline int refuse_without_sniffer(const struct port *port, struct sniffer_message *message)
{
	return fail(message, "%s (driver %s) has no sniffer; " USE_A_MIRROR, port->name,
		    port->driver_name[0] ? port->driver_name : "unknown");
}

static inline int refuse_foreign_interface(const struct port *port, struct sniffer_message *message)
{
	return fail(message,
		    "%s has its interface in another network namespace; capture from that one",
		    port->name);
}

static inline int refuse_without_interface(const struct port *port, struct sniffer_message *message)
{
	return fail(message, "%s has no interface in this network namespace; capture on the host",
		    port->name);
}

/* Returns 0 if the port's interface is here, and otherwise what `refuse` does. */
static inline int require_interface(const struct port *port,
				    int (*refuse)(const struct port *, struct sniffer_message *),
				    struct sniffer_message *message)
{
	bool exists;

	if (interface_exists(port->netdev, &exists, message))
		return -1;
	return exists ? 0 : refuse(port, message);
}

static inline void warn_of_host_time(const struct port *port, struct sniffer_message *message)
{
	message_warn(message, "%s has no clock that can be read, so times are the host's",
		     port->name);
}

static inline int refuse_virtual_function(const struct port *port, struct sniffer_message *message)
{
	char parent[DEVICE_NAME_SIZE];

	if (port_parent(port, parent, message))
		return -1;
	fail(message, "%s is a virtual function, which cannot sniff; ", port->name);
	if (*parent)
		message_add(message, "capture on its parent, " SNIFFER_PREFIX "%s", parent);
	else
		message_add(message, "capture on the host, on its physical function");
	return -1;
}

#endif
