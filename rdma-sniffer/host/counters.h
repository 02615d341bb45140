/* SPDX-License-Identifier: BSD-3-Clause */
/* The port's own counters, which know nothing of our ring. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include "host/port.h"

struct tally {
	uint64_t last;
	uint64_t total;
	bool started;
};

struct counters {
	const struct port *port;
	bool with_packets;
	struct tally discards[MAX_MEMBERS];
	struct tally carrier_changes[MAX_MEMBERS];
	struct tally received;
	struct tally sent;
	struct tally errors;
};

int counters_open(struct counters *counters, const struct port *port, bool with_packets,
		  struct sniffer_message *message);

/* Gives their increase since the open. */
int counters_read(struct counters *counters, struct sniffer_stats *stats,
		  struct sniffer_message *message);

/* As sniffer_counter(). */
bool counters_read_named(const struct port *port, uint32_t member, const char *name,
			 uint64_t *value);

/* As sniffer_counters(). */
uint32_t counters_visit(const struct port *port, const struct sniffer_counter_visitor *visitor);

#endif
