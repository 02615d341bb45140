// SPDX-License-Identifier: BSD-3-Clause
#include "host/netdevs.h"

#include <stdio.h>
#include <string.h>

#include "host/interface.h"
#include "host/sysfs.h"

int netdevs_of_gid(const struct port *port, char netdev[IFNAMSIZ], struct sniffer_message *message)
{
	return sysfs_text(netdev, IFNAMSIZ, message, PORT_DIR "/gid_attrs/ndevs/0", port->device,
			  port->number);
}

/* In switchdev mode a function also owns its representors, named "pf0vf1" or "c1pf0". */
static bool names_a_representor(const char *phys_port_name)
{
	return strstr(phys_port_name, "pf");
}

static int find_own(struct port *port, struct sniffer_message *message)
{
	SYSFS_LIST(netdevs);

	if (sysfs_list(&netdevs, message, DEVICE_DIR "/device/net", port->device))
		return -1;
	for (const char *netdev; (netdev = sysfs_next(&netdevs));) {
		char name[32];
		int64_t index;

		if (sysfs_text(name, sizeof(name), message, NETDEV_DIR "/phys_port_name", netdev) ||
		    sysfs_number(&index, message, NETDEV_DIR "/dev_port", netdev))
			return -1;
		/* IPoIB's partitions are listed too, and have a parent. */
		if (names_a_representor(name) || sysfs_exists(NETDEV_DIR "/parent", netdev))
			continue;
		if (port_is_whole_function(port) || index + 1 == port->number) {
			snprintf(port->netdev, sizeof(port->netdev), "%s", netdev);
			return 0;
		}
	}
	if (sysfs_text(port->netdev, sizeof(port->netdev), message, DEVICE_DIR "/parent",
		       port->device))
		return -1;
	return port->netdev[0] ? 0 : netdevs_of_gid(port, port->netdev, message);
}

static void add_member(struct port *port, const char *netdev)
{
	if (*netdev && port->member_count < MAX_MEMBERS)
		snprintf(port->members[port->member_count++], IFNAMSIZ, "%s", netdev);
}

/* When mlx5 bonds its functions, the first keeps its RDMA device and the others lose theirs. */
static int add_if_deviceless(struct port *port, const char *netdev, struct sniffer_message *message)
{
	char driver[sizeof(port->driver_name)];
	SYSFS_LIST(devices);

	if (sysfs_list(&devices, message, NETDEV_DIR "/device/infiniband", netdev))
		return -1;
	sysfs_link(driver, sizeof(driver), NETDEV_DIR "/device/driver", netdev);
	if (!strcmp(driver, port->driver_name) && !sysfs_next(&devices))
		add_member(port, netdev);
	return 0;
}

int netdevs_find(struct port *port, struct sniffer_message *message)
{
	char bond[IFNAMSIZ];
	SYSFS_LIST(entries);

	if (find_own(port, message))
		return -1;
	add_member(port, port->netdev);
	if (!port_is_whole_function(port) || !port->netdev[0] ||
	    !interface_bond(port->netdev, bond))
		return 0;
	if (sysfs_list(&entries, message, NETDEV_DIR, bond))
		return -1;
	for (const char *entry; (entry = sysfs_next(&entries));)
		if (!strncmp(entry, INTERFACE_LOWER, strlen(INTERFACE_LOWER)) &&
		    add_if_deviceless(port, entry + strlen(INTERFACE_LOWER), message))
			return -1;
	if (port->member_count > 1)
		memcpy(port->bond, bond, sizeof(bond));
	return 0;
}

bool netdevs_include(const struct port *port, const char *netdev)
{
	for (uint32_t i = 0; i < port->member_count; i++)
		if (!strcmp(port->members[i], netdev))
			return true;
	return false;
}

struct member_names netdevs_names(const struct port *port)
{
	struct member_names names = { "" };

	for (uint32_t i = 0; i < port->member_count; i++)
		snprintf(names.text + strlen(names.text), sizeof(names.text) - strlen(names.text),
			 "%s%s", i ? ", " : "", port->members[i]);
	return names;
}
