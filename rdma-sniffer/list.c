// SPDX-License-Identifier: BSD-3-Clause
/* Which ports there are, and what a name stands for. */
#include <stdio.h>

#include "host/environment.h"
#include "host/sysfs.h"
#include "source/plan.h"

struct visitor {
	int (*visit)(const struct sniffer_port *port, void *user);
	void *user;
	struct sniffer_message *message;
};

static int offer(const struct port *port, void *user)
{
	const struct visitor *visitor = user;
	struct port_state state;
	char description[96];
	bool can;

	if (plan_can_capture(port, &can, &state, visitor->message))
		return -1;
	if (!can)
		return 0;
	snprintf(description, sizeof(description), "RDMA port%s%s, %s, %s%s",
		 port->netdev[0] ? " of " : "", port->netdev,
		 port->infiniband ? "InfiniBand" : "Ethernet",
		 state.running ? state.rate : "no link", state.running ? " Gb/s" : "");
	return visitor->visit(&(struct sniffer_port){ port->name, description, port_interface(port),
						      state.up, state.running },
			      visitor->user);
}

int sniffer_list(int (*visit)(const struct sniffer_port *port, void *user), void *user,
		 struct sniffer_message *message)
{
	if (environment_check(message))
		return -1;
	return port_each(offer, &(struct visitor){ visit, user, message }, message);
}

int sniffer_interface(const char *text, char interface[SNIFFER_INTERFACE_SIZE],
		      struct sniffer_message *message)
{
	struct plan plan;
	const char *found = "", *typed = plan.name.ports[0].device;

	if (plan_make(text, &plan, message))
		return -1;
	/* A VLAN or a bridge has addresses of its own. */
	if (plan.name.port_count == 1 && !sysfs_exists(DEVICE_DIR, typed))
		found = typed;
	else if (plan.count == 1)
		found = port_interface(&plan.ports[0]);
	snprintf(interface, SNIFFER_INTERFACE_SIZE, "%s", found);
	return 0;
}
