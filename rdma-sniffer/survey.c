// SPDX-License-Identifier: BSD-3-Clause
/* What each port is and what keeps it from being captured, found without changing anything. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/environment.h"
#include "host/netdevs.h"
#include "host/refusal.h"
#include "host/sysfs.h"
#include "keeper/client.h"
#include "source/plan.h"
#include "verbs/adapter.h"

struct surveyor {
	void (*visit)(const struct sniffer_facts *facts, void *user);
	void *user;
	enum sniffer_depth depth;
	struct sniffer_message *message;
};

static int refuse_under_lockdown(const struct port *port, struct sniffer_message *message)
{
	char modes[64];

	if (sysfs_text(modes, sizeof(modes), message, "kernel/security/lockdown"))
		return -1;
	if (!*modes || strstr(modes, "[none]"))
		return 0;
	return fail(message,
		    "%s: kernel lockdown blocks its sniffer; boot without Secure Boot, or mirror "
		    "the switch port",
		    port->name);
}

/* That the caller lacks CAP_NET_RAW says nothing of the port: dumpcap may have it. */
static int probe(const struct adapter *adapter, struct sniffer_message *message)
{
	struct sniffer_message refusal;

	if (!adapter_probe(adapter, &refusal) ||
	    (refusal.error == EPERM && !has_capability(CAP_NET_RAW)))
		return 0;
	*message = refusal;
	return -1;
}

static int find_obstacle(const struct port *port, const struct sniffer_facts *facts,
			 enum sniffer_depth depth, struct sniffer_message *message)
{
	struct adapter adapter;
	int result;

	if (port->driver->method == METHOD_NONE)
		return refuse_without_sniffer(port, message);
	if (port->virtual_function)
		return refuse_virtual_function(port, message);
	if (facts->needs_root && refuse_under_lockdown(port, message))
		return -1;
	if (facts->has_tracers && !geteuid() && !sysfs_exists(TRACER_DIR, facts->pci))
		return fail(message,
			    "%s needs debugfs; run mount -t debugfs none /sys/kernel/debug",
			    port->name);
	if (!port_has_sniffer(port))
		return require_interface(port, refuse_foreign_interface, message);
	result = adapter_open(&adapter, port, message);
	if (!result && (depth == SNIFFER_PROBE || port->driver->may_lack_queue))
		result = probe(&adapter, message);
	adapter_close(&adapter);
	return result;
}

static int describe(const struct port *port, void *user)
{
	const struct surveyor *surveyor = user;
	struct sniffer_message *message = surveyor->message;
	const struct member_names members = netdevs_names(port);
	char pci[64] = "", firmware[64], parent[DEVICE_NAME_SIZE] = "";
	struct port_state state;
	struct sniffer_facts facts = {
		.name = port->name,
		.netdev = port->netdev,
		.driver = port->driver_name,
		.pci = pci,
		.firmware = firmware,
		.members = port->bond[0] ? members.text : "",
		.parent = parent,
		.rate = state.rate,
		.method = port_method(port),
		.infiniband = port->infiniband,
		.virtual_function = port->virtual_function,
		.switchdev = port_is_switchdev(port),
		.counts_copies = port->driver->counts_copies && !port->infiniband,
		.has_rings = port_has_sniffer(port),
		.is_mlx5 = port->driver->has_mlx5dv,
		.has_tracers = port->driver->method == METHOD_TRACERS,
		.needs_root = port_can_stay_armed(port),
	};

	if (*port->driver_name)
		sysfs_link(pci, sizeof(pci), DEVICE_DIR "/device", port->device);
	if (port_state(port, &state, message) || port_numa_node(port, &facts.numa_node, message) ||
	    sysfs_text(firmware, sizeof(firmware), message, DEVICE_DIR "/fw_ver", port->device) ||
	    (port->virtual_function && port_parent(port, parent, message)) ||
	    (facts.needs_root && keeper_inspect(port, &facts, message)))
		return -1;
	facts.up = state.up;
	facts.running = state.running;
	if (find_obstacle(port, &facts, surveyor->depth, &facts.obstacle))
		facts.method = NULL;
	if (facts.obstacle.fault == SNIFFER_EXHAUSTED) {
		*message = facts.obstacle;
		return -1;
	}
	surveyor->visit(&facts, surveyor->user);
	return 0;
}

/* An adapter whose RDMA driver is not loaded has an interface and no port. */
static int explain_none(struct sniffer_message *message)
{
	SYSFS_LIST(netdevs);

	if (sysfs_list(&netdevs, message, "class/net"))
		return -1;
	for (const char *netdev; (netdev = sysfs_next(&netdevs));) {
		char driver[32];

		sysfs_link(driver, sizeof(driver), NETDEV_DIR "/device/driver", netdev);
		if (driver_named(driver)->module)
			return fail_as(message, SNIFFER_NO_DEVICE,
				       "%s has no RDMA device here; run modprobe %s, and see "
				       "whether rdma system show says netns exclusive",
				       netdev, driver_named(driver)->module);
	}
	return fail_as(message, SNIFFER_NO_DEVICE,
		       "there is no RDMA device here; in a container, capture on the host, "
		       "and for a mirror port name its interface");
}

static int stop(const struct port *port, void *user)
{
	(void)port, (void)user;
	return 1;
}

int sniffer_survey(const char *text, enum sniffer_depth depth,
		   void (*visit)(const struct sniffer_facts *facts, void *user), void *user,
		   struct sniffer_message *message)
{
	struct surveyor surveyor = { visit, user, depth, message };
	struct plan plan;
	int has_ports;

	message->text[0] = '\0';
	if (!text) {
		has_ports = environment_check(message) ?: port_each(stop, NULL, message);
		if (has_ports < 0)
			return -1;
		return has_ports ? port_each(describe, &surveyor, message) : explain_none(message);
	}
	if (plan_make(text, &plan, message))
		return -1;
	for (const struct port *port = plan.ports; port < plan.ports + plan.count; port++)
		if (describe(port, &surveyor))
			return -1;
	return 0;
}
