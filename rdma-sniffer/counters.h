/* SPDX-License-Identifier: BSD-3-Clause */
/* The port's own counters, which know nothing of our ring. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include "port.h"

struct tally {
	uint64_t last;
	uint64_t total;
	bool started;
};

struct counters {
	const struct port *port;
	bool with_packets;
	struct tally discards;
	struct tally received;
	struct tally sent;
	struct tally errors;
	struct tally link_changes;
};

void counters_open(struct counters *counters, const struct port *port, bool with_packets);

/* Adds their increase since the open to the statistics. */
void counters_read(struct counters *counters, struct sniffer_stats *stats);

#endif
