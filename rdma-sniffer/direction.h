/* SPDX-License-Identifier: BSD-3-Clause */
/* A sniffer's copy does not say which way it went, so its source address decides. */
#ifndef DIRECTION_H
#define DIRECTION_H

#include "port.h"

struct direction {
	enum sniffer_direction wanted;
	uint64_t *sources; /* the port's own addresses */
	size_t count;
};

int direction_set(struct direction *direction, enum sniffer_direction wanted,
		  const struct port *port, struct sniffer_message *message);
void direction_free(struct direction *direction);

/* Removes the packets that went the other way. */
void direction_select(const struct direction *direction, struct sniffer_batch *batch);

#endif
