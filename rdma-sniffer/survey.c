// SPDX-License-Identifier: BSD-3-Clause
/* What each port is and what keeps it from being captured, found without changing anything. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "adapter.h"
#include "environment.h"
#include "interface.h"
#include "keeper/job.h"
#include "plan.h"
#include "refusal.h"
#include "sysfs.h"

struct surveyor {
	void (*visit)(const struct sniffer_facts *facts, void *user);
	void *user;
	enum sniffer_depth depth;
};

static const char *method_of(const struct port *port)
{
	static const char *const methods[] = {
		[FAMILY_MLX4] = "sniffer flow",	     [FAMILY_MLX5] = "sniffer flow",
		[FAMILY_BNXT] = "sniffer flow",	     [FAMILY_CHELSIO] = "tracers",
		[FAMILY_RXE] = "interface and eBPF", [FAMILY_SIW] = "interface and lo",
		[FAMILY_INTERFACE] = "interface",
	};

	return port_is_armed_by_firmware(port) ? "firmware sniffer" : methods[port->family];
}

static bool is_locked_down(void)
{
	char modes[64];

	return sysfs_text(modes, sizeof(modes), "kernel/security/lockdown") &&
	       !strstr(modes, "[none]");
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

	if (port->family == FAMILY_OTHER)
		return refuse_without_sniffer(port, message);
	if (port->virtual_function && port->family != FAMILY_INTERFACE)
		return refuse_virtual_function(port, message);
	if (facts->needs_root && is_locked_down())
		return fail(message,
			    "%s: kernel lockdown blocks its sniffer; boot without Secure Boot, or "
			    "mirror the switch port",
			    port->name);
	if (port->family == FAMILY_CHELSIO && !geteuid() && !sysfs_exists(TRACER_DIR, facts->pci))
		return fail(message,
			    "%s needs debugfs; run mount -t debugfs none /sys/kernel/debug",
			    port->name);
	if (!port_has_sniffer(port))
		return interface_exists(port->netdev) ? 0 : refuse_foreign_interface(port, message);
	result = adapter_open(&adapter, port, message);
	if (!result && (depth == SNIFFER_PROBE || port->family == FAMILY_BNXT))
		result = probe(&adapter, message);
	adapter_close(&adapter);
	return result;
}

static void read_record(const struct port *port, struct sniffer_facts *facts)
{
	char path[PATH_MAX];
	struct record record;
	int fd;

	snprintf(path, sizeof(path), RECORD_DIR "/" RECORD_NAME, facts->pci, port->number);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (read(fd, &record, sizeof(record)) == sizeof(record)) {
		if (flock(fd, LOCK_SH | LOCK_NB))
			facts->capturer = record.capturer;
		else
			facts->left_armed = record_is_stale(&record);
	}
	close(fd);
}

static int describe(const struct port *port, void *user)
{
	const struct surveyor *surveyor = user;
	const struct port_state state = port_state(port);
	const struct member_names members = port_member_names(port);
	char pci[64], firmware[64], parent[DEVICE_NAME_SIZE] = "";
	struct sniffer_facts facts = {
		.name = port->name,
		.netdev = port->netdev,
		.driver = port->driver,
		.pci = pci,
		.firmware = firmware,
		.members = port->bond[0] ? members.text : "",
		.parent = parent,
		.rate = state.rate,
		.method = method_of(port),
		.numa_node = port_numa_node(port),
		.infiniband = port->infiniband,
		.up = state.up,
		.running = state.running,
		.virtual_function = port->virtual_function,
		.switchdev = port_is_switchdev(port),
		.counts_copies = port->family == FAMILY_MLX4 && !port->infiniband,
		.has_rings = port_has_sniffer(port),
		.is_mlx5 = port->family == FAMILY_MLX5,
		.needs_root = port_is_armed_by_firmware(port) || port->family == FAMILY_CHELSIO,
	};

	sysfs_text(firmware, sizeof(firmware), DEVICE_DIR "/fw_ver", port->device);
	if (!*port->driver || !sysfs_link(pci, sizeof(pci), DEVICE_DIR "/device", port->device))
		*pci = '\0';
	if (port->virtual_function && !port_parent(port, parent))
		*parent = '\0';
	if (find_obstacle(port, &facts, surveyor->depth, &facts.obstacle))
		facts.method = NULL;
	if (facts.needs_root)
		read_record(port, &facts);
	surveyor->visit(&facts, surveyor->user);
	return 0;
}

/* An adapter whose RDMA driver is not loaded has an interface and no port. */
static int explain_none(struct sniffer_message *message)
{
	static const char *const modules[][2] = { { "mlx5_core", "mlx5_ib" },
						  { "mlx4_core", "mlx4_ib" },
						  { "bnxt_en", "bnxt_re" },
						  { "cxgb4", "iw_cxgb4" } };
	SYSFS_LIST netdevs = sysfs_list("class/net");

	for (const char *netdev; (netdev = sysfs_next(&netdevs));) {
		char driver[32];

		sysfs_link(driver, sizeof(driver), NETDEV_DIR "/device/driver", netdev);
		for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
			if (!strcmp(driver, modules[i][0]))
				return fail(message,
					    "%s has no RDMA device here; run modprobe %s, and see "
					    "whether rdma system show says netns exclusive",
					    netdev, modules[i][1]);
	}
	return fail(message, "there is no RDMA device here; in a container, capture on the host, "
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
	struct surveyor surveyor = { visit, user, depth };
	struct name name;
	struct plan plan;

	message->text[0] = '\0';
	if (environment_check(message))
		return -1;
	if (!text)
		return port_each(stop, NULL) ? port_each(describe, &surveyor)
					     : explain_none(message);
	if (name_parse(text, &name, message) || plan_make(&name, &plan, message))
		return -1;
	for (const struct port *port = plan.ports; port < plan.ports + plan.count; port++)
		describe(port, &surveyor);
	return 0;
}
