// SPDX-License-Identifier: BSD-3-Clause
#include "plan.h"

#include <stdio.h>
#include <string.h>

#include "adapter.h"
#include "interface.h"
#include "refusal.h"
#include "sysfs.h"

bool plan_can_capture(const struct port *port)
{
	if (port_has_sniffer(port))
		return adapter_can_sniff(port);
	return port->family != FAMILY_OTHER && interface_exists(port->netdev);
}

static int add(struct plan *plan, const struct port *port, struct sniffer_message *message)
{
	for (uint32_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->ports[i].name, port->name))
			return 0;
	if (plan->count && plan->ports[0].infiniband != port->infiniband)
		return fail(message,
			    "one of %s and %s is InfiniBand and the other Ethernet, and a capture "
			    "has one "
			    "link type; capture each by itself",
			    plan->ports[0].name, port->name);
	if (plan->count == MAX_PORTS)
		return fail(message, "one capture takes %d ports at most; name fewer", MAX_PORTS);
	plan->ports[plan->count++] = *port;
	return 0;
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
	struct plan *plan;
	struct sniffer_message *message;
	const char *netdev;
	bool by_gid;
	uint32_t matches;
	bool hardware;
	struct plan members; /* of bonds, with no port of their own */
};

static bool has_member(const struct port *port, const char *netdev)
{
	for (uint32_t i = 0; i < port->member_count; i++)
		if (!strcmp(port->members[i], netdev))
			return true;
	return false;
}

static int match_port(const struct port *port, void *user)
{
	struct search *search = user;
	char netdev[IFNAMSIZ];

	if (search->by_gid)
		port_gid_netdev(port, netdev);
	if (search->by_gid ? strcmp(netdev, search->netdev) != 0
			   : !has_member(port, search->netdev))
		return 0;
	search->matches++;
	search->hardware |= port_has_sniffer(port);
	return add(search->plan, port, search->message);
}

static int stop_below(const char *netdev, void *top)
{
	return strcmp(netdev, top) != 0;
}

/* Whether RDMA may pass beneath an interface without any port being visible for it. */
static bool hides_rdma(const char *netdev)
{
	char driver[32];

	sysfs_link(driver, sizeof(driver), NETDEV_DIR "/device/driver", netdev);
	if (port_knows_driver(driver) || sysfs_exists(NETDEV_DIR "/device/infiniband", netdev))
		return true;
	/* A representor, or an interface whose parent is in another network namespace. */
	interface_driver(netdev, driver);
	return port_knows_driver(driver) ||
	       (strcasestr(driver, "vlan") &&
		!interface_walk(netdev, INTERFACE_LOWER, stop_below, (void *)netdev));
}

static int match_interface(const char *netdev, void *user)
{
	struct search *search = user;
	const uint32_t before = search->matches;
	char master[IFNAMSIZ];
	struct port plain;

	search->netdev = netdev;
	search->by_gid = false;
	if (port_each(match_port, search))
		return -1;
	if (search->matches != before ||
	    !sysfs_link(master, sizeof(master), NETDEV_DIR "/master", netdev) ||
	    !sysfs_exists(NETDEV_DIR "/bonding", master))
		return 0;
	/* A hardware bond is one device that owns one member, and has the bond in its GIDs. */
	search->netdev = master;
	search->by_gid = true;
	if (hides_rdma(netdev))
		return port_each(match_port, search);
	plain = port_of_interface(netdev);
	return add(&search->members, &plain, search->message);
}

static int refuse_hidden(const char *netdev, void *user)
{
	if (!hides_rdma(netdev))
		return 0;
	return fail(
		user,
		"RDMA would bypass %s, and no RDMA port is visible for it; load its RDMA driver or "
		"capture on the host's physical port, or add ring=netdev to see what the kernel "
		"sees",
		netdev);
}

static int add_interface(struct plan *plan, const char *netdev, struct sniffer_message *message)
{
	struct search search = { .plan = plan, .message = message };
	const struct port itself = port_of_interface(netdev);

	if (interface_walk(netdev, INTERFACE_LOWER, match_interface, &search))
		return -1;
	/* The traffic of a bond over RDMA ports is also on its other members. */
	for (uint32_t i = 0; search.hardware && i < search.members.count; i++)
		if (add(plan, &search.members.ports[i], message))
			return -1;
	if (search.matches)
		return 0;
	return interface_walk(netdev, INTERFACE_LOWER, refuse_hidden, message)
		       ? -1
		       : add(plan, &itself, message);
}

static int add_named(struct plan *plan, const struct port_name *name, bool as_netdev,
		     struct sniffer_message *message)
{
	struct port port;

	if (sysfs_exists(DEVICE_DIR, name->device)) {
		if (port_describe(name->device, MAX(name->number, 1), &port))
			return add(plan, &port, message);
		fail_as(message, SNIFFER_NO_DEVICE, "%s has no port %u", name->device,
			MAX(name->number, 1));
		return offer_ports(message);
	}
	if (!interface_exists(name->device)) {
		fail_as(message, SNIFFER_NO_DEVICE, "no RDMA device or interface is named %s",
			name->device);
		return offer_ports(message);
	}
	if (name->number)
		return fail_as(message, SNIFFER_NO_DEVICE,
			       "%s is an interface, which takes no port number; use rdma:%s",
			       name->device, name->device);
	port = port_of_interface(name->device);
	return as_netdev ? add(plan, &port, message) : add_interface(plan, name->device, message);
}

struct census {
	struct plan *plan;
	struct sniffer_message *message;
	uint32_t counts[2]; /* Ethernet and InfiniBand */
	uint32_t left_out;
};

static bool is_candidate(const struct port *port)
{
	return plan_can_capture(port) && port_state(port).running;
}

static int count_port(const struct port *port, void *user)
{
	((struct census *)user)->counts[port->infiniband] += is_candidate(port);
	return 0;
}

static int choose_port(const struct port *port, void *user)
{
	struct census *census = user;

	if (port->infiniband == (census->counts[1] > census->counts[0]) && is_candidate(port) &&
	    census->plan->count < MAX_PORTS)
		return add(census->plan, port, census->message);
	message_add(census->message, "%s%s", census->left_out++ ? ", " : "rdma:any leaves out ",
		    port->name);
	return 0;
}

static int add_any(struct plan *plan, struct sniffer_message *message)
{
	struct census census = { .plan = plan, .message = message };

	port_each(count_port, &census);
	port_each(choose_port, &census);
	if (plan->count)
		return 0;
	fail_as(message, SNIFFER_NO_DEVICE,
		"no active RDMA port can be captured; open one by name to learn why");
	return offer_ports(message);
}

static int use_interfaces(struct plan *plan, struct sniffer_message *message)
{
	for (struct port *port = plan->ports; port < plan->ports + plan->count; port++) {
		if (!interface_exists(port->netdev))
			return fail(message,
				    "%s has no interface in this network namespace; leave "
				    "ring=netdev out",
				    port->name);
		*port = port_of_interface(port->netdev);
	}
	return 0;
}

int plan_make(const struct name *name, struct plan *plan, struct sniffer_message *message)
{
	plan->count = 0;
	for (uint32_t i = 0; i < name->port_count; i++)
		if (add_named(plan, &name->ports[i], name->ring == RING_NETDEV, message))
			return -1;
	if (!name->port_count && add_any(plan, message))
		return -1;
	return name->ring == RING_NETDEV ? use_interfaces(plan, message) : 0;
}
