// SPDX-License-Identifier: BSD-3-Clause
/* Which sources each kind of port needs. */
#include "source/open.h"

#include <string.h>

#include "host/refusal.h"
#include "source/plan.h"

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
	struct source *source = source_open(ops, port, &opening->request, message);

	if (!source)
		return -1;
	if (port->driver->method == METHOD_RXE)
		source->omissions |= SNIFFER_OMITS_NON_ROCE;
	if (opening->request.name->ring == RING_NETDEV)
		source->omissions |= SNIFFER_OMITS_OFFLOADED;
	if (opening->request.config->first_direction_only)
		source->omissions |= SNIFFER_OMITS_DIRECTION;
	sources->all[sources->count++] = source;
	return 0;
}

static bool shows_whole_interface(const struct port *port)
{
	return port->driver->method == METHOD_SIW || port->driver->method == METHOD_INTERFACE;
}

/* Whether a capture of `other` has all that one of `port` would take from an interface. */
static bool includes(const struct port *other, const struct port *port)
{
	if (port->driver->method == METHOD_TRACERS)
		return !strcmp(other->device, port->device);
	return !strcmp(other->netdev, port->netdev) &&
	       (shows_whole_interface(other) || other->driver == port->driver);
}

/* Of two ports that include each other, the first reads the interface. */
static bool is_covered(const struct plan *plan, const struct port *port)
{
	for (const struct port *other = plan->ports; other < plan->ports + plan->count; other++)
		if (includes(other, port) && (other < port || !includes(port, other)))
			return true;
	return false;
}

static int add_rxe_loopback(const struct opening *opening, const struct port *port,
			    struct sniffer_message *message)
{
	struct sniffer_message reason = { 0 };

	if (!add(opening, &rxe_loopback_source, port, &reason))
		return 0;
	if (reason.fault == SNIFFER_EXHAUSTED) {
		*message = reason;
		return -1;
	}
	if (opening->sources->count)
		opening->sources->all[opening->sources->count - 1]->omissions |=
			SNIFFER_OMITS_OWN_ADDRESS;
	message_warn(message, "%s will miss what it sends to its own address: %s", port->name,
		     reason.text);
	return 0;
}

static int add_port(const struct opening *opening, const struct port *port,
		    struct sniffer_message *message)
{
	const enum method method = port->driver->method;
	const bool covered = is_covered(opening->plan, port);

	if (method == METHOD_NONE)
		return refuse_without_sniffer(port, message);
	if (opening->request.config->statistics_only)
		return add(opening, &statistics_source, port, message);
	if (method == METHOD_SNIFFER)
		return add(opening, &hardware_source, port, message);
	if (method == METHOD_TRACERS)
		return add(opening, covered ? &tracer_source : &chelsio_source, port, message);
	if (!covered && add(opening, &netdev_source, port, message))
		return -1;
	if (method == METHOD_SIW && strcmp(port->netdev, "lo") != 0)
		return add(opening, &siw_loopback_source, port, message);
	return method == METHOD_RXE ? add_rxe_loopback(opening, port, message) : 0;
}

/* rdma:any goes on without a port that fails, as long as another is left. */
static int weigh(const struct name *name, int result, bool others,
		 const struct sniffer_message *reason, struct sniffer_message *message)
{
	if (result && (name->port_count || !others || reason->fault == SNIFFER_EXHAUSTED)) {
		*message = *reason;
		return -1;
	}
	if (reason->text[0])
		message_warn(message, "%s%s", result ? "left out: " : "", reason->text);
	return 0;
}

/* Steering comes last, so that the ports begin together, and no ring fills while others open. */
static int start_all(struct sources *sources, const struct name *name,
		     struct sniffer_message *message)
{
	for (uint32_t i = 0; i < sources->count;) {
		struct sniffer_message reason = { 0 };
		const int result = source_start(sources->all[i], &reason);

		if (weigh(name, result, sources->count > 1, &reason, message))
			return -1;
		if (!result) {
			i++;
			continue;
		}
		source_close(sources->all[i], false, &reason);
		sources->count--;
		memmove(&sources->all[i], &sources->all[i + 1],
			(sources->count - i) * sizeof(struct source *));
	}
	return 0;
}

/* An interface delivers from its open on, which may be long before the rest of the capture does. */
static void align_starts(const struct sources *sources, uint64_t began)
{
	const uint64_t now = now_ns(CLOCK_REALTIME);

	for (uint32_t i = 0; i < sources->count; i++)
		if (sources->all[i]->copies &&
		    (sources->count > 1 || sources->all[i]->keeper.socket >= 0))
			sources->all[i]->partial = (struct partial_start){ began, now, now };
}

/* The sources of one port stand together. */
static void number_ports(const struct sources *sources)
{
	for (uint32_t i = 1; i < sources->count; i++) {
		const struct source *before = sources->all[i - 1];

		sources->all[i]->port_index = before->port_index;
		if (strcmp(sources->all[i]->port.name, before->port.name) != 0)
			sources->all[i]->port_index++;
	}
}

int sources_open(struct sources *sources, const char *text, const struct sniffer_config *config,
		 struct sniffer_message *message)
{
	struct sniffer_config common = *config;
	struct plan plan;
	const struct name *name = &plan.name;
	int32_t node;
	struct opening opening = { sources,
				   &plan,
				   { name, &common, MAX(config->snaplen, MIN_KEPT) } };
	const uint64_t began = now_ns(CLOCK_REALTIME);

	if (plan_make(text, &plan, message) || port_numa_node(&plan.ports[0], &node, message))
		return -1;
	if (config->place)
		config->place(node, config->user);
	opening.request.needed += view_overhead(name->decap, plan.ports[0].infiniband);
	if (plan.count > 1 && config->clock == SNIFFER_CLOCK_UNSYNCED) {
		common.clock = SNIFFER_CLOCK_ADAPTER;
		message_warn(message, "several ports need one clock, so times are on the system's");
	}
	for (const struct port *port = plan.ports; port < plan.ports + plan.count; port++) {
		struct sniffer_message reason = { 0 };
		const int result = add_port(&opening, port, &reason);

		if (weigh(name, result, sources->count || port + 1 < plan.ports + plan.count,
			  &reason, message))
			return -1;
	}
	if (start_all(sources, name, message))
		return -1;
	align_starts(sources, began);
	number_ports(sources);
	return 0;
}
