/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding RDMA ports. This reads sysfs alone, so it also finds those that verbs cannot open. */
#ifndef PORT_H
#define PORT_H

#include <net/if.h>

#include "name.h"

#define PORT_DIR "class/infiniband/%s/ports/%u"
#define DEVICE_DIR "class/infiniband/%s"

#define MAX_MEMBERS 8 /* MLX5_MAX_PORTS */

enum family {
	FAMILY_OTHER, /* has no sniffer */
	FAMILY_MLX4,
	FAMILY_MLX5,
	FAMILY_BNXT,
	FAMILY_CHELSIO, /* from here on, captured through a network interface */
	FAMILY_RXE,
	FAMILY_SIW,
	FAMILY_INTERFACE, /* not an RDMA port at all */
};

struct port {
	char name[DEVICE_NAME_SIZE + 16]; /* "rdma:mlx4_0:2" */
	char device[DEVICE_NAME_SIZE];
	uint32_t number;
	uint32_t wire_number; /* the one that has the link, which in switchdev mode is another */
	enum family family;
	char driver[32];      /* of the bus device; empty for software RDMA */
	const char *discards; /* the ethtool statistic that counts the port's own, or NULL */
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

/* Visits every port until a visit returns non-zero, and returns that. */
int port_each(int (*visit)(const struct port *port, void *user), void *user);

/* Returns false if the device has no such port. */
bool port_describe(const char *device, uint32_t number, struct port *port);
struct port port_of_interface(const char *netdev);

/* The interface in the port's first GID, which may be a bond, and is absent with RoCE off. */
void port_gid_netdev(const struct port *port, char netdev[IFNAMSIZ]);

/* Whether a bus driver is one whose adapters do RDMA. */
bool port_knows_driver(const char *driver);

static inline bool port_has_sniffer(const struct port *port)
{
	return port->family > FAMILY_OTHER && port->family < FAMILY_CHELSIO;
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

/* With ", " between them. */
struct member_names {
	char text[MAX_MEMBERS * (IFNAMSIZ + 2)];
};

struct member_names port_member_names(const struct port *port);

/* The name of a device's node in /dev/infiniband. */
bool port_verbs_node(const char *device, char node[DEVICE_NAME_SIZE]);

static inline bool port_is_armed_by_firmware(const struct port *port)
{
	return port->infiniband && port->family == FAMILY_MLX5;
}

/* This asks the firmware, so it is not part of finding a port. */
struct port_state port_state(const struct port *port);

/* -1 if it has none. */
int port_numa_node(const struct port *port);

/* The RDMA device of a virtual function's parent. A guest has none. */
bool port_parent(const struct port *port, char parent[DEVICE_NAME_SIZE]);

#endif
