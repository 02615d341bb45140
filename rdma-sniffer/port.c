// SPDX-License-Identifier: BSD-3-Clause
#include "port.h"

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"
#include "sysfs.h"

#define PHYS_STATE_DISABLED 3 /* IB_PORT_PHYS_STATE_DISABLED */
#define PCI_VENDOR_MELLANOX 0x15b3

/* The drivers that implement IBV_FLOW_ATTR_SNIFFER, and the one with tracers. */
static const struct driver {
	const char *name;
	const char *discards;
	enum family family;
	bool subfunction;
} drivers[] = {
	{ "mlx5_core", "rx_discards_phy", FAMILY_MLX5, false },
	{ "mlx5_core.sf", NULL, FAMILY_MLX5, true },
	{ "mlx4_core", "rx_fifo_errors", FAMILY_MLX4, false },
	{ "bnxt_en", "rx_total_discard_pkts", FAMILY_BNXT, false },
	{ "cxgb4", NULL, FAMILY_CHELSIO, false },
};

/* A guest sees no physfn link. These are the ids that mlx4_core and mlx5_core mark as VFs. */
static bool has_virtual_id(const char *device)
{
	static const uint16_t ids[] = { 0x1002, 0x1004, 0x1012, 0x1014, 0x1016,
					0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3 };
	const int64_t id = sysfs_number(DEVICE_DIR "/device/device", device);

	if (sysfs_number(DEVICE_DIR "/device/vendor", device) != PCI_VENDOR_MELLANOX)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (id == ids[i])
			return true;
	return false;
}

/* In switchdev mode a function also owns its representors, named "pf0vf1" or "c1pf0". */
static bool is_representor(const char *netdev)
{
	char name[32];

	sysfs_text(name, sizeof(name), NETDEV_DIR "/phys_port_name", netdev);
	return strstr(name, "pf");
}

void port_gid_netdev(const struct port *port, char netdev[IFNAMSIZ])
{
	sysfs_text(netdev, IFNAMSIZ, PORT_DIR "/gid_attrs/ndevs/0", port->device, port->number);
}

static void find_netdev(struct port *port)
{
	SYSFS_LIST netdevs = sysfs_list(DEVICE_DIR "/device/net", port->device);

	for (const char *netdev; (netdev = sysfs_next(&netdevs));) {
		/* IPoIB's partitions are listed too, and have a parent. */
		if (is_representor(netdev) || sysfs_exists(NETDEV_DIR "/parent", netdev))
			continue;
		if ((port->family == FAMILY_MLX5 && !port->infiniband) ||
		    sysfs_number(NETDEV_DIR "/dev_port", netdev) == port->number - 1) {
			snprintf(port->netdev, sizeof(port->netdev), "%s", netdev);
			return;
		}
	}
	if (!sysfs_text(port->netdev, sizeof(port->netdev), DEVICE_DIR "/parent", port->device))
		port_gid_netdev(port, port->netdev);
}

static void add_member(struct port *port, const char *netdev)
{
	if (*netdev && port->member_count < MAX_MEMBERS)
		snprintf(port->members[port->member_count++], IFNAMSIZ, "%s", netdev);
}

/* When mlx5 bonds its functions, the first keeps its RDMA device and the others lose theirs. */
static bool has_lost_its_device(const struct port *port, const char *netdev)
{
	SYSFS_LIST devices = sysfs_list(NETDEV_DIR "/device/infiniband", netdev);
	char driver[sizeof(port->driver)];

	sysfs_link(driver, sizeof(driver), NETDEV_DIR "/device/driver", netdev);
	return !strcmp(driver, port->driver) && !sysfs_next(&devices);
}

static void find_members(struct port *port)
{
	char master[IFNAMSIZ];

	add_member(port, port->netdev);
	if (port->family != FAMILY_MLX5 || port->infiniband || !port->netdev[0] ||
	    !sysfs_link(master, sizeof(master), NETDEV_DIR "/master", port->netdev) ||
	    !sysfs_exists(NETDEV_DIR "/bonding", master))
		return;

	SYSFS_LIST entries = sysfs_list(NETDEV_DIR, master);

	for (const char *entry; (entry = sysfs_next(&entries));)
		if (!strncmp(entry, INTERFACE_LOWER, strlen(INTERFACE_LOWER)) &&
		    has_lost_its_device(port, entry + strlen(INTERFACE_LOWER)))
			add_member(port, entry + strlen(INTERFACE_LOWER));
	if (port->member_count > 1)
		memcpy(port->bond, master, sizeof(master));
}

struct member_names port_member_names(const struct port *port)
{
	struct member_names names = { "" };

	for (uint32_t i = 0; i < port->member_count; i++)
		snprintf(names.text + strlen(names.text), sizeof(names.text) - strlen(names.text),
			 "%s%s", i ? ", " : "", port->members[i]);
	return names;
}

/* In switchdev mode each vport is a port without GIDs, and the uplink is the last of them. */
static uint32_t find_wire(const struct port *port)
{
	uint32_t last = port->number;

	if (port->family != FAMILY_MLX5 || port->infiniband ||
	    sysfs_exists(PORT_DIR "/gids/0", port->device, port->number))
		return last;
	while (sysfs_exists(PORT_DIR, port->device, last + 1))
		last++;
	return last;
}

bool port_verbs_node(const char *device, char node[DEVICE_NAME_SIZE])
{
	SYSFS_LIST nodes = sysfs_list("class/infiniband_verbs");

	for (const char *name; (name = sysfs_next(&nodes));) {
		sysfs_text(node, DEVICE_NAME_SIZE, "class/infiniband_verbs/%s/ibdev", name);
		if (!strcmp(node, device)) {
			snprintf(node, DEVICE_NAME_SIZE, "%s", name);
			return true;
		}
	}
	return false;
}

/* A multi-plane adapter's SMI device shares its function with the real one, and has no verbs. */
static bool is_sub_device(const char *device)
{
	SYSFS_LIST siblings = sysfs_list(DEVICE_DIR "/device/infiniband", device);
	char node[DEVICE_NAME_SIZE];

	if (siblings.count < 2 || port_verbs_node(device, node))
		return false;
	for (const char *sibling; (sibling = sysfs_next(&siblings));)
		if (port_verbs_node(sibling, node))
			return true;
	return false;
}

bool port_describe(const char *device, uint32_t number, struct port *port)
{
	char link[16];

	if (!sysfs_text(link, sizeof(link), PORT_DIR "/link_layer", device, number))
		return false;
	*port = (struct port){
		.number = number,
		.infiniband = !strcmp(link, "InfiniBand"),
		.virtual_function =
			sysfs_exists(DEVICE_DIR "/device/physfn", device) || has_virtual_id(device),
	};
	snprintf(port->device, sizeof(port->device), "%s", device);
	sysfs_link(port->driver, sizeof(port->driver), DEVICE_DIR "/device/driver", device);
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(port->driver, drivers[i].name)) {
			port->family = drivers[i].family;
			port->discards = drivers[i].discards;
			port->virtual_function |= drivers[i].subfunction;
		}
	/* Software devices have no bus. rxe names its parent, and siw is the one that does iWARP.
	 */
	if (!port->driver[0] && sysfs_exists(DEVICE_DIR "/parent", device))
		port->family = FAMILY_RXE;
	else if (!port->driver[0] && sysfs_number(DEVICE_DIR "/node_type", device) == IBV_NODE_RNIC)
		port->family = FAMILY_SIW;
	/* On Ethernet mlx5 sniffs a PCI function: its further ports are vports, or another
	 * function's. */
	if (port->family == FAMILY_MLX5 && (port->infiniband ? is_sub_device(device) : number > 1))
		return false;
	if (number == 1)
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s", port->device);
	else
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s:%u", port->device,
			 number);
	port->wire_number = find_wire(port);
	find_netdev(port);
	find_members(port);
	return true;
}

int port_each(int (*visit)(const struct port *port, void *user), void *user)
{
	SYSFS_LIST devices = sysfs_list("class/infiniband");
	struct port port;
	int result = 0;

	for (const char *device; !result && (device = sysfs_next(&devices));)
		for (uint32_t number = 1; !result && port_describe(device, number, &port); number++)
			result = visit(&port, user);
	return result;
}

struct port port_of_interface(const char *netdev)
{
	struct port port = { .family = FAMILY_INTERFACE };

	snprintf(port.name, sizeof(port.name), SNIFFER_PREFIX "%s", netdev);
	snprintf(port.netdev, sizeof(port.netdev), "%s", netdev);
	add_member(&port, netdev);
	return port;
}

bool port_knows_driver(const char *driver)
{
	/* The other drivers also serve adapters that do no RDMA. */
	return !strncmp(driver, "mlx", strlen("mlx"));
}

static bool has_link(const struct port *port)
{
	/* With bonded functions the uplink is not even the last port, so the interface knows best.
	 */
	if (port->family == FAMILY_INTERFACE || (port_is_switchdev(port) && port->netdev[0]))
		return sysfs_number(NETDEV_DIR "/carrier", port_interface(port)) == 1;
	return sysfs_number(PORT_DIR "/state", port->device, port->wire_number) > IBV_PORT_DOWN;
}

struct port_state port_state(const struct port *port)
{
	struct port_state state = {
		.up = sysfs_number(PORT_DIR "/phys_state", port->device, port->wire_number) !=
		      PHYS_STATE_DISABLED,
		.running = has_link(port),
	};

	/* An Ethernet port reads as disabled whenever it has no link; its interface knows better.
	 */
	if (!port->infiniband && sysfs_exists(NETDEV_DIR "/flags", port->netdev))
		state.up = sysfs_number(NETDEV_DIR "/flags", port->netdev) & IFF_UP;
	state.up |= state.running;
	sysfs_text(state.rate, sizeof(state.rate), PORT_DIR "/rate", port->device,
		   port->wire_number);
	state.rate[strcspn(state.rate, " ")] = '\0';
	return state;
}

int port_numa_node(const struct port *port)
{
	return (int)(port->driver[0] ? sysfs_number(DEVICE_DIR "/device/numa_node", port->device)
				     : sysfs_number(NETDEV_DIR "/device/numa_node", port->netdev));
}

bool port_parent(const struct port *port, char parent[DEVICE_NAME_SIZE])
{
	/* A subfunction sits directly beneath its parent. */
	const bool pci = sysfs_exists(DEVICE_DIR "/device/physfn", port->device);
	SYSFS_LIST devices =
		sysfs_list(DEVICE_DIR "/device/%s/infiniband", port->device, pci ? "physfn" : "..");
	const char *device = sysfs_next(&devices);

	if (device)
		snprintf(parent, DEVICE_NAME_SIZE, "%s", device);
	return device;
}
