// SPDX-License-Identifier: BSD-3-Clause
#include "keeper/client.h"
#include "source/plan.h"

int sniffer_disarm(const char *text, struct sniffer_message *message)
{
	struct plan plan;

	if (plan_make(text, &plan, message))
		return -1;
	for (const struct port *port = plan.ports; port < plan.ports + plan.count; port++)
		if (!port_can_stay_armed(port))
			message_warn(message, "%s is never left armed", port->name);
		else if (keeper_disarm(port, message))
			return -1;
	return 0;
}
