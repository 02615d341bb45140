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

void counters_read(struct counters *counters, struct sniffer_stats *stats)
{
	const struct port *port = counters->port;
	const bool rdma = port_has_sniffer(port);
	uint64_t discards;

	/* InfiniBand counts a receive buffer's overrun among its errors. */
	if (port->infiniband) {
		tally_file(&counters->discards, port, "port_xmit_discards");
		tally_file(&counters->errors, port, "port_rcv_errors");
	} else if (!rdma) {
		tally_file(&counters->discards, port, "statistics/rx_missed_errors");
		tally_file(&counters->errors, port, "statistics/rx_fifo_errors");
	} else if (port->discards && interface_statistic(port->netdev, port->discards, &discards)) {
		tally(&counters->discards, discards);
	}
	if (counters->with_packets) {
		tally_file(&counters->received, port,
			   rdma ? "port_rcv_packets" : "statistics/rx_packets");
		tally_file(&counters->sent, port,
			   rdma ? "port_xmit_packets" : "statistics/tx_packets");
		if (!rdma)
			tally_file(&counters->link_changes, port, "carrier_changes");
	}
	stats->port_dropped += counters->discards.total + counters->errors.total;
	stats->port_uncounted |= !counters->discards.started;
	stats->port_packets += counters->received.total + counters->sent.total;
	stats->link_changes += counters->link_changes.total;
}
