// SPDX-License-Identifier: BSD-3-Clause
#include "counters.h"

#include "interface.h"
#include "sysfs.h"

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
		sysfs_number(PORT_DIR "/counters/%s", port->device, port->number, name);

	if (value >= 0)
		tally(count, (uint64_t)value);
}

void counters_open(struct counters *counters, const struct port *port, bool with_packets)
{
	struct sniffer_stats unused = { 0 };

	*counters = (struct counters){ .port = port, .with_packets = with_packets };
	counters_read(counters, &unused);
}

void counters_read(struct counters *counters, struct sniffer_stats *stats)
{
	const struct port *port = counters->port;
	uint64_t discards;

	if (port->discards && interface_statistic(port->netdev, port->discards, &discards))
		tally(&counters->discards, discards);
	if (counters->with_packets) {
		tally_file(&counters->received, port, "port_rcv_packets");
		tally_file(&counters->sent, port, "port_xmit_packets");
	}
	stats->port_dropped += counters->discards.total;
	stats->port_packets += counters->received.total + counters->sent.total;
}
