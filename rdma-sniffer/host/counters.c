// SPDX-License-Identifier: BSD-3-Clause
#include "host/counters.h"

#include <stdio.h>
#include <string.h>

#include "host/interface.h"
#include "host/sysfs.h"

/* InfiniBand's error counters have 16 bits, and stop there. */
#define INFINIBAND_TOP UINT16_MAX

static void tally(struct tally *tally, int64_t number)
{
	const uint64_t value = (uint64_t)number;

	if (number < 0)
		return;
	/* A counter that went down was cleared. */
	if (tally->started)
		tally->total += value >= tally->last ? value - tally->last : value;
	tally->last = value;
	tally->started = true;
}

/* From the RDMA port if the adapter has a sniffer, and otherwise from the interface. */
static int tally_file(struct tally *count, const struct port *port, const char *of_port,
		      const char *of_interface, struct sniffer_message *message)
{
	int64_t value;
	const int result = port_has_sniffer(port)
				   ? sysfs_number(&value, message, PORT_DIR "/counters/%s",
						  port->device, port->number, of_port)
				   : sysfs_number(&value, message, NETDEV_DIR "/statistics/%s",
						  port->netdev, of_interface);

	tally(count, value);
	return result;
}

static int read_discards(struct counters *counters, struct sniffer_message *message)
{
	const struct port *port = counters->port;
	int64_t value;

	/* InfiniBand counts a receive buffer's overrun among its errors. */
	if (port->infiniband || !port_has_sniffer(port))
		return tally_file(counters->discards, port, "port_xmit_discards",
				  "rx_missed_errors", message) ||
				       tally_file(&counters->errors, port, "port_rcv_errors",
						  "rx_fifo_errors", message)
			       ? -1
			       : 0;
	for (uint32_t i = 0; port->driver->discards && i < port->member_count; i++) {
		if (interface_statistic(port->members[i], port->driver->discards, &value, message))
			return -1;
		tally(&counters->discards[i], value);
	}
	return 0;
}

/* The adapter's events leave out a bond's members, and in switchdev mode may name any port. */
static int read_carrier_changes(struct counters *counters, struct sniffer_message *message)
{
	const struct port *port = counters->port;
	int64_t value;

	for (uint32_t i = 0; !port->infiniband && i < port->member_count; i++) {
		if (sysfs_number(&value, message, NETDEV_DIR "/carrier_changes", port->members[i]))
			return -1;
		tally(&counters->carrier_changes[i], value);
	}
	return 0;
}

static int read_packets(struct counters *counters, struct sniffer_message *message)
{
	return tally_file(&counters->received, counters->port, "port_rcv_packets", "rx_packets",
			  message) ||
			       tally_file(&counters->sent, counters->port, "port_xmit_packets",
					  "tx_packets", message)
		       ? -1
		       : 0;
}

static bool has_stopped_counting(const struct counters *counters)
{
	return counters->port->infiniband &&
	       MAX(counters->discards->last, counters->errors.last) >= INFINIBAND_TOP;
}

int counters_open(struct counters *counters, const struct port *port, bool with_packets,
		  struct sniffer_message *message)
{
	*counters = (struct counters){ .port = port, .with_packets = with_packets };
	return counters_read(counters, &(struct sniffer_stats){ 0 }, message);
}

int counters_read(struct counters *counters, struct sniffer_stats *stats,
		  struct sniffer_message *message)
{
	const bool failed = read_discards(counters, message) ||
			    read_carrier_changes(counters, message) ||
			    (counters->with_packets && read_packets(counters, message));

	stats->port_dropped = counters->errors.total;
	stats->port_uncounted = failed || has_stopped_counting(counters);
	stats->port_packets = counters->received.total + counters->sent.total;
	for (uint32_t i = 0; i < MAX(counters->port->member_count, 1); i++) {
		stats->port_dropped += counters->discards[i].total;
		stats->port_uncounted |= !counters->discards[i].started;
		stats->link_changes += counters->carrier_changes[i].total;
	}
	return failed ? -1 : 0;
}

bool counters_read_named(const struct port *port, uint32_t member, const char *name,
			 uint64_t *value)
{
	struct sniffer_message unused;
	int64_t number;

	sysfs_number(&number, &unused, PORT_DIR "/hw_counters/%s", port->device, port->number,
		     name);
	if (number < 0)
		sysfs_number(&number, &unused, DEVICE_DIR "/hw_counters/%s", port->device, name);
	if (number < 0 && member < port->member_count)
		interface_statistic(port->members[member], name, &number, &unused);
	*value = (uint64_t)MAX(number, 0);
	return number >= 0;
}

/* The narrow ones of InfiniBand's counters stop where they would wrap. */
static bool is_at_top(const char *name, int64_t value)
{
	static const struct {
		const char *name;
		int64_t top;
	} narrow[] = {
		{ "symbol_error", UINT16_MAX },	      { "link_error_recovery", UINT8_MAX },
		{ "link_downed", UINT8_MAX },	      { "port_rcv_errors", UINT16_MAX },
		{ "port_xmit_discards", UINT16_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++)
		if (!strcmp(name, narrow[i].name))
			return value == narrow[i].top;
	return value == UINT32_MAX;
}

/* Returns false if there is no such folder. */
static bool visit_folder(const char *folder, bool may_stop,
			 const struct sniffer_counter_visitor *visitor)
{
	struct sniffer_message unused;
	SYSFS_LIST(names);

	sysfs_list(&names, &unused, "%s", folder);
	for (const char *name; (name = sysfs_next(&names));) {
		int64_t value;
		bool known;

		if (!visitor->wants(name))
			continue;
		sysfs_number(&value, &unused, "%s/%s", folder, name);
		known = value >= 0 && !(may_stop && is_at_top(name, value));
		visitor->visit(name, 0, known ? &(uint64_t){ (uint64_t)value } : NULL,
			       visitor->user);
	}
	return names.count > 0;
}

struct member_walk {
	const struct sniffer_counter_visitor *visitor;
	uint32_t member;
};

static void visit_statistic(const char *name, uint64_t value, void *user)
{
	const struct member_walk *walk = user;

	if (walk->visitor->wants(name))
		walk->visitor->visit(name, walk->member, &value, walk->visitor->user);
}

uint32_t counters_visit(const struct port *port, const struct sniffer_counter_visitor *visitor)
{
	char folder[DEVICE_NAME_SIZE + 64];

	snprintf(folder, sizeof(folder), PORT_DIR "/hw_counters", port->device, port->number);
	/* In switchdev mode the function's own are the device's, and a port has its vport's. */
	if (*port->device && (!visit_folder(folder, false, visitor) || port_is_switchdev(port))) {
		snprintf(folder, sizeof(folder), DEVICE_DIR "/hw_counters", port->device);
		visit_folder(folder, false, visitor);
	}
	if (port->infiniband) {
		snprintf(folder, sizeof(folder), PORT_DIR "/counters", port->device, port->number);
		visit_folder(folder, true, visitor);
	}
	for (uint32_t i = 0; !port->infiniband && i < port->member_count; i++)
		interface_each_statistic(port->members[i], visit_statistic,
					 &(struct member_walk){ visitor, i });
	return MAX(port->member_count, 1);
}
