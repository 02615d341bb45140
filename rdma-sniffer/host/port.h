/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding RDMA ports. This reads sysfs alone, so it also finds those that verbs cannot open. */
#ifndef PORT_H
#define PORT_H

#include <net/if.h>

#include "host/driver.h"
#include "host/name.h"
#include "sniffer.h"

#define PORT_DIR "class/infiniband/%s/ports/%u"
#define DEVICE_DIR "class/infiniband/%s"
#define TRACER_DIR "kernel/debug/cxgb4/%s"

#define MAX_MEMBERS SNIFFER_MAX_MEMBERS /* MLX5_MAX_PORTS */

struct port {
	char name[DEVICE_NAME_SIZE + 16]; /* "rdma:mlx4_0:2" */
	char device[DEVICE_NAME_SIZE];
	uint32_t number;
	uint32_t wire_number; /* the one that has the link, which in switchdev mode is another */
	const struct driver *driver;
	char driver_name[32]; /* of the bus device, known or not; empty for software RDMA */
	bool infiniband;
	bool virtual_function;
	char netdev[IFNAMSIZ]; /* empty if there is none in this network namespace */

	/* A hardware bond is one device for several functions. Any other port has its one netdev.
	 */
	char bond[IFNAMSIZ];
	char members[MAX_MEMBERS][IFNAMSIZ];
	uint32_t member_count;
};

struct port_state {
	bool up;
	bool running;
	char rate[16]; /* in Gb/s */
};

/* Visits every port until a visit returns non-zero, and returns that, or -1 after a failure. */
int port_each(int (*visit)(const struct port *port, void *user), void *user,
	      struct sniffer_message *message);

/* Fails as SNIFFER_NO_DEVICE if the device has no such port. */
int port_describe(const char *device, uint32_t number, struct port *port,
		  struct sniffer_message *message);
struct port port_of_interface(const char *netdev);

/* This asks the firmware, so it is not part of finding a port. */
int port_state(const struct port *port, struct port_state *state, struct sniffer_message *message);

/* -1 if it has none. */
int port_numa_node(const struct port *port, int32_t *node, struct sniffer_message *message);

/* The RDMA device of a virtual function's parent. In a guest it is empty. */
int port_parent(const struct port *port, char parent[DEVICE_NAME_SIZE],
		struct sniffer_message *message);

/* The name of a device's node in /dev/infiniband, or empty. */
int port_verbs_node(const char *device, char node[DEVICE_NAME_SIZE],
		    struct sniffer_message *message);

static inline bool port_has_sniffer(const struct port *port)
{
	return port->driver->method == METHOD_SNIFFER;
}

static inline bool port_is_armed_by_firmware(const struct port *port)
{
	return port->infiniband && port->driver->sniffs_infiniband_by_firmware;
}

/* Whether the kernel would not undo what a capture does to it. */
static inline bool port_can_stay_armed(const struct port *port)
{
	return port->driver->method == METHOD_TRACERS ||
	       (port_is_armed_by_firmware(port) && !port->virtual_function);
}

/* How it is captured, in words. */
static inline const char *port_method(const struct port *port)
{
	static const char *const methods[METHODS] = {
		[METHOD_SNIFFER] = "sniffer flow",   [METHOD_TRACERS] = "tracers",
		[METHOD_RXE] = "interface and eBPF", [METHOD_SIW] = "interface and lo",
		[METHOD_INTERFACE] = "interface",
	};

	return port_is_armed_by_firmware(port) ? "firmware sniffer" : methods[port->driver->method];
}

static inline bool port_is_whole_function(const struct port *port)
{
	return port->driver->sniffs_functions && !port->infiniband;
}

static inline bool port_is_switchdev(const struct port *port)
{
	return port->wire_number != port->number;
}

/* The interface that has the port's link and its addresses. */
static inline const char *port_interface(const struct port *port)
{
	return port->bond[0] ? port->bond : port->netdev;
}

#endif
