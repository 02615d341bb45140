// SPDX-License-Identifier: BSD-3-Clause
#include "port.h"

#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"
#include "message.h"
#include "sysfs.h"

#define PHYS_STATE_DISABLED 3 /* IB_PORT_PHYS_STATE_DISABLED */
#define PCI_VENDOR_MELLANOX 0x15b3

/* The drivers that implement IBV_FLOW_ATTR_SNIFFER. */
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

/* The interface in the port's first GID, which may be a bond, and is absent with RoCE off. */
static void gid_netdev(const struct port *port, char netdev[IFNAMSIZ])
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
		if (port->family == FAMILY_MLX5 ||
		    sysfs_number(NETDEV_DIR "/dev_port", netdev) == port->number - 1) {
			snprintf(port->netdev, sizeof(port->netdev), "%s", netdev);
			return;
		}
	}
	gid_netdev(port, port->netdev);
}

static bool describe(const char *device, uint32_t number, struct port *port)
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
	/* mlx5 sniffs a PCI function: its further ports are vports, or another function's. */
	if (port->family == FAMILY_MLX5 && number > 1)
		return false;
	if (number == 1)
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s", port->device);
	else
		snprintf(port->name, sizeof(port->name), SNIFFER_PREFIX "%s:%u", port->device,
			 number);
	find_netdev(port);
	return true;
}

int port_each(int (*visit)(const struct port *port, void *user), void *user)
{
	SYSFS_LIST devices = sysfs_list("class/infiniband");
	struct port port;
	int result = 0;

	for (const char *device; !result && (device = sysfs_next(&devices));)
		for (uint32_t number = 1; !result && describe(device, number, &port); number++)
			result = visit(&port, user);
	return result;
}

struct listing {
	struct sniffer_message *message;
	bool virtual_functions;
	uint32_t count;
};

static int list_port(const struct port *port, void *user)
{
	struct listing *listing = user;

	if (port->virtual_function == listing->virtual_functions)
		message_add(listing->message, "%s%s", listing->count++ ? ", " : "; this host has ",
			    port->name);
	return 0;
}

static int offer_ports(struct sniffer_message *message)
{
	struct listing listing = { .message = message };

	/* Physical ports go first, since hundreds of virtual functions will not fit. */
	port_each(list_port, &listing);
	listing.virtual_functions = true;
	port_each(list_port, &listing);
	if (!listing.count)
		message_add(message, "; no RDMA device is visible here: load the adapter's driver "
				     "(modprobe mlx5_ib), or in a container, capture on the host");
	return -1;
}

struct search {
	const char *netdev;
	bool by_gid;
	struct port *found; /* number 0 until there is one */
	struct sniffer_message *message;
};

static int match_port(const struct port *port, void *user)
{
	struct search *search = user;
	char netdev[IFNAMSIZ];

	if (search->by_gid)
		gid_netdev(port, netdev);
	if (strcmp(search->by_gid ? netdev : port->netdev, search->netdev) != 0)
		return 0;
	if (search->found->number && strcmp(search->found->name, port->name) != 0)
		return fail(search->message,
			    "both %s and %s are beneath that interface; capture each by its name",
			    search->found->name, port->name);
	*search->found = *port;
	return 1;
}

static int match_interface(const char *netdev, void *user)
{
	struct search *search = user;
	char master[IFNAMSIZ];
	int result;

	search->netdev = netdev;
	search->by_gid = false;
	result = port_each(match_port, search);
	/* A hardware bond is one device that owns one member, and has the bond in its GIDs. */
	if (!result && sysfs_link(master, sizeof(master), NETDEV_DIR "/master", netdev) &&
	    sysfs_exists(NETDEV_DIR "/bonding", master)) {
		search->netdev = master;
		search->by_gid = true;
		result = port_each(match_port, search);
	}
	return MIN(result, 0);
}

int port_find(const struct port_name *name, struct port *port, struct sniffer_message *message)
{
	struct search search = { .found = port, .message = message };

	if (sysfs_exists(DEVICE_DIR, name->device)) {
		if (describe(name->device, MAX(name->number, 1), port))
			return 0;
		fail_as(message, SNIFFER_NO_DEVICE, "%s has no port %u", name->device,
			MAX(name->number, 1));
		return offer_ports(message);
	}
	if (!sysfs_exists(NETDEV_DIR, name->device)) {
		fail_as(message, SNIFFER_NO_DEVICE, "no RDMA device or interface is named %s",
			name->device);
		return offer_ports(message);
	}
	if (name->number)
		return fail_as(message, SNIFFER_NO_DEVICE,
			       "%s is an interface, which takes no port number; use rdma:%s",
			       name->device, name->device);
	port->number = 0;
	if (interface_walk(name->device, INTERFACE_LOWER, match_interface, &search))
		return -1;
	if (port->number)
		return 0;
	fail_as(message, SNIFFER_NO_DEVICE, "no RDMA port is beneath %s", name->device);
	return offer_ports(message);
}

struct port_state port_state(const struct port *port)
{
	struct port_state state = {
		.up = sysfs_number(PORT_DIR "/phys_state", port->device, port->number) !=
		      PHYS_STATE_DISABLED,
		.running =
			sysfs_number(PORT_DIR "/state", port->device, port->number) > IBV_PORT_DOWN,
	};

	/* An Ethernet port reads as disabled whenever it has no link; its interface knows better.
	 */
	if (!port->infiniband && sysfs_exists(NETDEV_DIR "/flags", port->netdev))
		state.up = sysfs_number(NETDEV_DIR "/flags", port->netdev) & IFF_UP;
	state.up |= state.running;
	sysfs_text(state.rate, sizeof(state.rate), PORT_DIR "/rate", port->device, port->number);
	state.rate[strcspn(state.rate, " ")] = '\0';
	return state;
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
