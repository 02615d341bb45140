// SPDX-License-Identifier: BSD-3-Clause
#include "counters.h"

#include "interface.h"
#include "sysfs.h"

/* InfiniBand's error counters have 16 bits, and stop there. */
#define INFINIBAND_TOP UINT16_MAX

static void tally(struct tally *tally, uint64_t value)
{
	/* A counter that went down was cleared. */
	if (tally->started)
		tally->total += value >= tally->last ? value - tally->last : value;
	tally->last = value;
	tally->started = true;
}

static void tally_file(struct tally *count, const struct port *port, const char *name)
{
	const int64_t value =
		port_has_sniffer(port)
			? sysfs_number(PORT_DIR "/counters/%s", port->device, port->number, name)
			: sysfs_number(NETDEV_DIR "/%s", port->netdev, name);

	if (value >= 0)
		tally(count, (uint64_t)value);
}

void counters_open(struct counters *counters, const struct port *port, bool with_packets)
{
	struct sniffer_stats unused = { 0 };

	*counters = (struct counters){ .port = port, .with_packets = with_packets };
	counters_read(counters, &unused);
}

static void read_discards(struct counters *counters, struct sniffer_stats *stats)
{
	const struct port *port = counters->port;
	uint64_t value;

	/* InfiniBand counts a receive buffer's overrun among its errors. */
	if (port->infiniband) {
		tally_file(counters->discards, port, "port_xmit_discards");
		tally_file(&counters->errors, port, "port_rcv_errors");
		stats->port_uncounted = counters->discards->last >= INFINIBAND_TOP ||
					counters->errors.last >= INFINIBAND_TOP;
	} else if (!port_has_sniffer(port)) {
		tally_file(counters->discards, port, "statistics/rx_missed_errors");
		tally_file(&counters->errors, port, "statistics/rx_fifo_errors");
	} else {
		for (uint32_t i = 0; port->discards && i < port->member_count; i++)
			if (interface_statistic(port->members[i], port->discards, &value))
				tally(&counters->discards[i], value);
	}
	stats->port_dropped = counters->errors.total;
	for (uint32_t i = 0; i < MAX(port->member_count, 1); i++) {
		stats->port_dropped += counters->discards[i].total;
		stats->port_uncounted |= !counters->discards[i].started;
	}
}

/* The adapter's events leave out a bond's members, and in switchdev mode may name any port. */
static uint64_t read_carrier_changes(struct counters *counters)
{
	const struct port *port = counters->port;
	uint64_t changes = 0;

	for (uint32_t i = 0; !port->infiniband && i < port->member_count; i++) {
		const int64_t value = sysfs_number(NETDEV_DIR "/carrier_changes", port->members[i]);

		if (value >= 0)
			tally(&counters->carrier_changes[i], (uint64_t)value);
		changes += counters->carrier_changes[i].total;
	}
	return changes;
}

void counters_read(struct counters *counters, struct sniffer_stats *stats)
{
	const struct port *port = counters->port;
	const bool rdma = port_has_sniffer(port);

	read_discards(counters, stats);
	if (counters->with_packets) {
		tally_file(&counters->received, port,
			   rdma ? "port_rcv_packets" : "statistics/rx_packets");
		tally_file(&counters->sent, port,
			   rdma ? "port_xmit_packets" : "statistics/tx_packets");
	}
	stats->port_packets = counters->received.total + counters->sent.total;
	stats->link_changes = read_carrier_changes(counters);
}

bool counters_read_named(const struct port *port, uint32_t member, const char *name,
			 uint64_t *value)
{
	int64_t number = sysfs_number(PORT_DIR "/hw_counters/%s", port->device, port->number, name);

	if (number < 0)
		number = sysfs_number(DEVICE_DIR "/hw_counters/%s", port->device, name);
	if (number < 0)
		return member < port->member_count &&
		       interface_statistic(port->members[member], name, value);
	*value = (uint64_t)number;
	return true;
}
