// SPDX-License-Identifier: BSD-3-Clause
/* Which sources each kind of port needs. */
#include "source/open.h"

#include <string.h>

#include "plan.h"
#include "refusal.h"

/* Room for the headers that a filter reads, whatever the snapshot length. */
#define MIN_KEPT 256U

struct opening {
	struct sources *sources;
	const struct plan *plan;
	struct source_request request;
};

static int add(const struct opening *opening, const struct source_ops *ops, const struct port *port,
	       struct sniffer_message *message)
{
	struct sources *sources = opening->sources;

	sources->all[sources->count] = source_open(ops, port, &opening->request, message);
	return sources->all[sources->count] ? (sources->count++, 0) : -1;
}

/* How much of its interface a port's capture shows: 2 for all, 1 for RoCE, 0 if it reads none. */
static int breadth_of(const struct port *port)
{
	return port->family == FAMILY_RXE ? 1 : port->family > FAMILY_RXE ? 2 : 0;
}

/* Whether another port's source has, or will have, all the packets that this one's would. */
static bool is_covered(const struct plan *plan, const struct port *port)
{
	for (const struct port *other = plan->ports; other < plan->ports + plan->count; other++)
		if (port->family == FAMILY_CHELSIO
			    ? other < port && !strcmp(other->device, port->device)
			    : !strcmp(other->netdev, port->netdev) &&
				      breadth_of(other) + (other < port) > breadth_of(port))
			return true;
	return false;
}

static int add_port(const struct opening *opening, const struct port *port,
		    struct sniffer_message *message)
{
	struct sniffer_message reason = { 0 };

	if (port->family == FAMILY_OTHER)
		return refuse_without_sniffer(port, message);
	if (opening->request.config->snaplen == 1)
		return add(opening, &silent_source, port, message);
	if (port_has_sniffer(port))
		return add(opening, &hardware_source, port, message);
	if (port->family == FAMILY_CHELSIO)
		return add(opening,
			   is_covered(opening->plan, port) ? &silent_source : &chelsio_source, port,
			   message);
	if (!is_covered(opening->plan, port) && add(opening, &netdev_source, port, message))
		return -1;
	if (port->family == FAMILY_SIW && strcmp(port->netdev, "lo") != 0)
		return add(opening, &siw_loopback_source, port, message);
	if (port->family == FAMILY_RXE && add(opening, &rxe_loopback_source, port, &reason))
		message_warn(message, "%s will miss what it sends to its own address: %s",
			     port->name, reason.text);
	return 0;
}

int sources_open(struct sources *sources, const struct name *name,
		 const struct sniffer_config *config, struct sniffer_message *message)
{
	struct sniffer_config common = *config;
	struct plan plan;
	struct opening opening = { sources,
				   &plan,
				   { name, &common, MAX(config->snaplen, MIN_KEPT) } };
	struct sniffer_message reason;

	if (plan_make(name, &plan, message))
		return -1;
	opening.request.needed +=
		VIEW_MAX_STRIPPED * (uint32_t)(name->decap + plan.ports[0].infiniband);
	if (plan.count > 1 && config->clock == SNIFFER_CLOCK_UNSYNCED) {
		common.clock = SNIFFER_CLOCK_ADAPTER;
		message_warn(message, "several ports need one clock, so times are on the system's");
	}
	for (const struct port *port = plan.ports; port < plan.ports + plan.count; port++) {
		reason.text[0] = '\0';
		if (!add_port(&opening, port, &reason)) {
			if (reason.text[0])
				message_warn(message, "%s", reason.text);
		} else if (!name->port_count &&
			   (sources->count || port + 1 < plan.ports + plan.count)) {
			message_warn(message, "left out: %s", reason.text);
		} else {
			*message = reason;
			return -1;
		}
	}
	return 0;
}
