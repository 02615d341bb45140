// SPDX-License-Identifier: BSD-3-Clause
#include "host/port.h"

#include <stdio.h>
#include <string.h>

#include "host/interface.h"
#include "host/netdevs.h"
#include "host/sysfs.h"

/* The kernel's numbers, as sysfs shows them. */
#define NODE_TYPE_RNIC 4
#define STATE_DOWN 1
#define PHYS_STATE_DISABLED 3

#define PCI_VENDOR_MELLANOX 0x15b3

/* A guest sees no physfn link. These are the ids that mlx4_core and mlx5_core mark as VFs. */
static bool is_virtual_id(int64_t vendor, int64_t id)
{
	static const uint16_t ids[] = { 0x1002, 0x1004, 0x1012, 0x1014, 0x1016,
					0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3 };

	for (size_t i = 0; vendor == PCI_VENDOR_MELLANOX && i < ARRAY_SIZE(ids); i++)
		if (id == ids[i])
			return true;
	return false;
}

static int identify(struct port *port, struct sniffer_message *message)
{
	const char *device = port->device;
	int64_t vendor, id, node_type;

	if (sysfs_number(&vendor, message, DEVICE_DIR "/device/vendor", device) ||
	    sysfs_number(&id, message, DEVICE_DIR "/device/device", device) ||
	    sysfs_number(&node_type, message, DEVICE_DIR "/node_type", device))
		return -1;
	sysfs_link(port->driver_name, sizeof(port->driver_name), DEVICE_DIR "/device/driver",
		   device);
	port->driver = driver_named(port->driver_name);
	/* Software devices have no bus. rxe names its parent, and siw is the one that does iWARP.
	 */
	if (!port->driver_name[0] && sysfs_exists(DEVICE_DIR "/parent", device))
		port->driver = &rxe_driver;
	else if (!port->driver_name[0] && node_type == NODE_TYPE_RNIC)
		port->driver = &siw_driver;
	port->virtual_function = sysfs_exists(DEVICE_DIR "/device/physfn", device) ||
				 is_virtual_id(vendor, id) || port->driver->is_subfunction;
	return 0;
}

/* In switchdev mode each vport is a port without GIDs, and the uplink is the last of them. */
static uint32_t find_wire(const struct port *port)
{
	uint32_t last = port->number;

	if (!port_is_whole_function(port) ||
	    sysfs_exists(PORT_DIR "/gids/0", port->device, port->number))
		return last;
	while (sysfs_exists(PORT_DIR, port->device, last + 1))
		last++;
	return last;
}

int port_verbs_node(const char *device, char node[DEVICE_NAME_SIZE],
		    struct sniffer_message *message)
{
	SYSFS_LIST(nodes);

	*node = '\0';
	if (sysfs_list(&nodes, message, "class/infiniband_verbs"))
		return -1;
	for (const char *name; !*node && (name = sysfs_next(&nodes));) {
		char owner[DEVICE_NAME_SIZE];

		if (sysfs_text(owner, sizeof(owner), message, "class/infiniband_verbs/%s/ibdev",
			       name))
			return -1;
		if (!strcmp(owner, device))
			snprintf(node, DEVICE_NAME_SIZE, "%s", name);
	}
	return 0;
}

/* A multi-plane adapter's SMI device shares its function with the real one, and has no verbs. */
static int refuse_sub_device(const char *device, struct sniffer_message *message)
{
	char node[DEVICE_NAME_SIZE];
	SYSFS_LIST(siblings);

	if (sysfs_list(&siblings, message, DEVICE_DIR "/device/infiniband", device))
		return -1;
	if (siblings.count < 2)
		return 0;
	if (port_verbs_node(device, node, message))
		return -1;
	for (const char *sibling; !*node && (sibling = sysfs_next(&siblings));) {
		if (port_verbs_node(sibling, node, message))
			return -1;
		if (*node)
			return fail_as(message, SNIFFER_NO_DEVICE, "%s is a part of %s", device,
				       sibling);
	}
	return 0;
}

int port_describe(const char *device, uint32_t number, struct port *port,
		  struct sniffer_message *message)
{
	char link[16];

	if (sysfs_text(link, sizeof(link), message, PORT_DIR "/link_layer", device, number))
		return -1;
	*port = (struct port){ .number = number, .infiniband = !strcmp(link, "InfiniBand") };
	snprintf(port->device, sizeof(port->device), "%s", device);
	if (*link && identify(port, message))
		return -1;
	/* A function's further ports are vports, or another function's. */
	if (!*link || (port_is_whole_function(port) && number > 1))
		return fail_as(message, SNIFFER_NO_DEVICE, "%s has no port %u", device, number);
	if (port_is_armed_by_firmware(port) && refuse_sub_device(device, message))
		return -1;
	if (number == 1)
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s", port->device);
	else
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s:%u", port->device,
			 number);
	port->wire_number = find_wire(port);
	return netdevs_find(port, message);
}

int port_each(int (*visit)(const struct port *port, void *user), void *user,
	      struct sniffer_message *message)
{
	SYSFS_LIST(devices);
	int result = sysfs_list(&devices, message, "class/infiniband");

	for (const char *device; !result && (device = sysfs_next(&devices));) {
		struct sniffer_message end = { 0 };
		struct port port;

		for (uint32_t number = 1; !result && !port_describe(device, number, &port, &end);
		     number++)
			result = visit(&port, user);
		if (end.fault == SNIFFER_EXHAUSTED) {
			*message = end;
			return -1;
		}
	}
	return result;
}

struct port port_of_interface(const char *netdev)
{
	struct port port = { .driver = &interface_driver, .member_count = 1 };

	snprintf(port.name, sizeof(port.name), SNIFFER_PREFIX "%s", netdev);
	snprintf(port.netdev, sizeof(port.netdev), "%s", netdev);
	memcpy(port.members[0], port.netdev, IFNAMSIZ);
	return port;
}

/* With bonded functions in switchdev mode, the uplink is not even the last port. */
static bool interface_knows_the_link(const struct port *port)
{
	return port->driver->method == METHOD_INTERFACE ||
	       (port_is_switchdev(port) && port->netdev[0]);
}

int port_state(const struct port *port, struct port_state *state, struct sniffer_message *message)
{
	const char *device = port->device;
	int64_t logical, physical, carrier, flags;

	if (sysfs_number(&logical, message, PORT_DIR "/state", device, port->wire_number) ||
	    sysfs_number(&physical, message, PORT_DIR "/phys_state", device, port->wire_number) ||
	    sysfs_text(state->rate, sizeof(state->rate), message, PORT_DIR "/rate", device,
		       port->wire_number) ||
	    sysfs_number(&carrier, message, NETDEV_DIR "/carrier", port_interface(port)) ||
	    sysfs_number(&flags, message, NETDEV_DIR "/flags", port->netdev))
		return -1;
	state->rate[strcspn(state->rate, " ")] = '\0';
	state->running = interface_knows_the_link(port) ? carrier == 1 : logical > STATE_DOWN;
	/* An Ethernet port reads as disabled whenever it has no link; its interface knows better.
	 */
	state->up = state->running ||
		    (!port->infiniband && flags >= 0 ? flags & IFF_UP
						     : physical != PHYS_STATE_DISABLED);
	return 0;
}

int port_numa_node(const struct port *port, int32_t *node, struct sniffer_message *message)
{
	int64_t number;
	const int result = port->driver_name[0]
				   ? sysfs_number(&number, message, DEVICE_DIR "/device/numa_node",
						  port->device)
				   : sysfs_number(&number, message, NETDEV_DIR "/device/numa_node",
						  port->netdev);

	*node = (int32_t)number;
	return result;
}

int port_parent(const struct port *port, char parent[DEVICE_NAME_SIZE],
		struct sniffer_message *message)
{
	/* A subfunction sits directly beneath its parent. */
	const char *way = sysfs_exists(DEVICE_DIR "/device/physfn", port->device) ? "physfn" : "..";
	SYSFS_LIST(devices);
	const int result = sysfs_list(&devices, message, DEVICE_DIR "/device/%s/infiniband",
				      port->device, way);
	const char *device = sysfs_next(&devices);

	snprintf(parent, DEVICE_NAME_SIZE, "%s", device ? device : "");
	return result;
}
