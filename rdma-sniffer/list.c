// SPDX-License-Identifier: BSD-3-Clause
/* Which ports there are, and which names are ours. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "environment.h"
#include "plan.h"
#include "sysfs.h"

struct visitor {
	int (*visit)(const struct sniffer_port *port, void *user);
	void *user;
};

static int offer(const struct port *port, void *user)
{
	const struct visitor *visitor = user;
	struct port_state state;
	char description[96];

	if (!plan_can_capture(port))
		return 0;
	state = port_state(port);
	snprintf(description, sizeof(description), "RDMA port%s%s, %s, %s%s",
		 port->netdev[0] ? " of " : "", port->netdev,
		 port->infiniband ? "InfiniBand" : "Ethernet",
		 state.running ? state.rate : "no link", state.running ? " Gb/s" : "");
	return visitor->visit(&(struct sniffer_port){ port->name, description, port_interface(port),
						      state.up, state.running },
			      visitor->user);
}

int sniffer_list(int (*visit)(const struct sniffer_port *port, void *user), void *user)
{
	struct visitor visitor = { visit, user };
	struct sniffer_message unused;

	return environment_check(&unused) ? 0 : port_each(offer, &visitor);
}

int sniffer_interface(const char *text, char interface[SNIFFER_INTERFACE_SIZE],
		      struct sniffer_message *message)
{
	struct name name;
	struct plan plan;
	const char *found = "";

	message->text[0] = '\0';
	if (name_parse(text, &name, message) || environment_check(message) ||
	    plan_make(&name, &plan, message))
		return -1;
	/* A VLAN or a bridge has addresses of its own. */
	if (name.port_count == 1 && !sysfs_exists(DEVICE_DIR, name.ports[0].device))
		found = name.ports[0].device;
	else if (plan.count == 1)
		found = port_interface(&plan.ports[0]);
	snprintf(interface, SNIFFER_INTERFACE_SIZE, "%s", found);
	return 0;
}

bool sniffer_claims(const char *name)
{
	const size_t length = strcspn(name, ":,+/");
	struct sniffer_message unused;

	if (!strncasecmp(name, SNIFFER_PREFIX, strlen(SNIFFER_PREFIX)))
		return true;
	if (!length || length >= DEVICE_NAME_SIZE || name[0] == '.' || !strcmp(name, "any") ||
	    if_nametoindex(name))
		return false;
	return !environment_check(&unused) &&
	       sysfs_exists("class/infiniband/%.*s", (int)length, name);
}
