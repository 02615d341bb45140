// SPDX-License-Identifier: BSD-3-Clause
#include "source/plan.h"

#include <stdio.h>
#include <string.h>

#include "host/environment.h"
#include "host/netdevs.h"
#include "host/refusal.h"
#include "host/sysfs.h"
#include "verbs/adapter.h"

int plan_can_capture(const struct port *port, bool *can, struct port_state *state,
		     struct sniffer_message *message)
{
	*can = false;
	if (port->driver->method == METHOD_NONE)
		return 0;
	if (port_has_sniffer(port) ? adapter_can_sniff(port, can, message)
				   : interface_exists(port->netdev, can, message))
		return -1;
	return *can ? port_state(port, state, message) : 0;
}

static int add(struct plan *plan, const struct port *port, struct sniffer_message *message)
{
	for (uint32_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->ports[i].name, port->name))
			return 0;
	if (plan->count && plan->ports[0].infiniband != port->infiniband)
		return fail(message,
			    "one of %s and %s is InfiniBand and the other Ethernet, and a capture "
			    "has one link type; capture each by itself",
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
	if (port_each(list_port, &listing, message))
		return -1;
	listing.virtual_functions = true;
	if (!port_each(list_port, &listing, message) && !listing.count)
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

static int match_port(const struct port *port, void *user)
{
	struct search *search = user;
	char netdev[IFNAMSIZ];

	if (search->by_gid && netdevs_of_gid(port, netdev, search->message))
		return -1;
	if (search->by_gid ? strcmp(netdev, search->netdev) != 0
			   : !netdevs_include(port, search->netdev))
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
static int hides_rdma(const char *netdev, bool *hides, struct sniffer_message *message)
{
	char on_bus[32], by_ethtool[32];
	int has_lower;

	sysfs_link(on_bus, sizeof(on_bus), NETDEV_DIR "/device/driver", netdev);
	if (interface_driver_name(netdev, by_ethtool, message))
		return -1;
	has_lower = interface_walk(netdev, INTERFACE_LOWER, stop_below, (void *)netdev, message);
	/* The last two are a representor, and an interface whose parent is in another namespace. */
	*hides = driver_named(on_bus)->always_rdma ||
		 sysfs_exists(NETDEV_DIR "/device/infiniband", netdev) ||
		 driver_named(by_ethtool)->always_rdma ||
		 (strcasestr(by_ethtool, "vlan") && !has_lower);
	return MIN(has_lower, 0);
}

static int match_interface(const char *netdev, void *user)
{
	struct search *search = user;
	const uint32_t before = search->matches;
	char master[IFNAMSIZ];
	struct port plain;
	bool hides;

	search->netdev = netdev;
	search->by_gid = false;
	if (port_each(match_port, search, search->message))
		return -1;
	if (search->matches != before || !interface_bond(netdev, master))
		return 0;
	/* A hardware bond is one device that owns one member, and has the bond in its GIDs. */
	search->netdev = master;
	search->by_gid = true;
	if (hides_rdma(netdev, &hides, search->message))
		return -1;
	if (hides)
		return port_each(match_port, search, search->message);
	plain = port_of_interface(netdev);
	return add(&search->members, &plain, search->message);
}

static int refuse_hidden(const char *netdev, void *user)
{
	bool hides;

	if (hides_rdma(netdev, &hides, user))
		return -1;
	if (!hides)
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

	if (interface_walk(netdev, INTERFACE_LOWER, match_interface, &search, message))
		return -1;
	/* The traffic of a bond over RDMA ports is also on its other members. */
	for (uint32_t i = 0; search.hardware && i < search.members.count; i++)
		if (add(plan, &search.members.ports[i], message))
			return -1;
	if (search.matches)
		return 0;
	return interface_walk(netdev, INTERFACE_LOWER, refuse_hidden, message, message)
		       ? -1
		       : add(plan, &itself, message);
}

static int add_named(struct plan *plan, const struct port_name *name, bool as_netdev,
		     struct sniffer_message *message)
{
	struct port port;
	bool exists;

	if (sysfs_exists(DEVICE_DIR, name->device)) {
		if (!port_describe(name->device, MAX(name->number, 1), &port, message))
			return add(plan, &port, message);
		return message->fault == SNIFFER_NO_DEVICE ? offer_ports(message) : -1;
	}
	if (interface_exists(name->device, &exists, message))
		return -1;
	if (!exists) {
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
	uint32_t ethernet; /* active ports that can be captured */
	uint32_t infiniband;
	uint32_t left_out;
};

static int is_candidate(const struct port *port, bool *candidate, struct sniffer_message *message)
{
	struct port_state state;
	const int result = plan_can_capture(port, candidate, &state, message);

	*candidate = !result && *candidate && state.running;
	return result;
}

static int count_port(const struct port *port, void *user)
{
	struct census *census = user;
	bool candidate;
	const int result = is_candidate(port, &candidate, census->message);

	*(port->infiniband ? &census->infiniband : &census->ethernet) += candidate;
	return result;
}

/* A capture has one link type, and takes the one that more ports have. */
static int choose_port(const struct port *port, void *user)
{
	struct census *census = user;
	const bool wants_infiniband = census->infiniband > census->ethernet;
	bool candidate;

	if (is_candidate(port, &candidate, census->message))
		return -1;
	if (candidate && port->infiniband == wants_infiniband && census->plan->count < MAX_PORTS)
		return add(census->plan, port, census->message);
	message_add(census->message, "%s%s", census->left_out++ ? ", " : "rdma:any leaves out ",
		    port->name);
	return 0;
}

static int add_any(struct plan *plan, struct sniffer_message *message)
{
	struct census census = { .plan = plan, .message = message };

	if (port_each(count_port, &census, message) || port_each(choose_port, &census, message))
		return -1;
	if (plan->count)
		return 0;
	fail_as(message, SNIFFER_NO_DEVICE,
		"no active RDMA port can be captured; open one by name to learn why");
	return offer_ports(message);
}

static int refuse_netdev_ring(const struct port *port, struct sniffer_message *message)
{
	return fail(message, "%s has no interface in this network namespace; leave ring=netdev out",
		    port->name);
}

static int use_interfaces(struct plan *plan, struct sniffer_message *message)
{
	for (struct port *port = plan->ports; port < plan->ports + plan->count; port++) {
		if (require_interface(port, refuse_netdev_ring, message))
			return -1;
		*port = port_of_interface(port->netdev);
	}
	return 0;
}

int plan_make(const char *text, struct plan *plan, struct sniffer_message *message)
{
	const struct name *name = &plan->name;

	message->text[0] = '\0';
	plan->count = 0;
	if (name_parse(text, &plan->name, message) || environment_check(message))
		return -1;
	for (uint32_t i = 0; i < name->port_count; i++)
		if (add_named(plan, &name->ports[i], name->ring == RING_NETDEV, message))
			return -1;
	if (!name->port_count && add_any(plan, message))
		return -1;
	return name->ring == RING_NETDEV ? use_interfaces(plan, message) : 0;
}
