/* SPDX-License-Identifier: BSD-3-Clause */
/* A sniffer's copy does not say which way it went, so its source address decides. */
#ifndef DIRECTION_H
#define DIRECTION_H

#include <infiniband/verbs.h>

#include "host/port.h"
#include "wire/headers.h"

struct direction {
	enum sniffer_direction wanted;
	uint64_t *sources; /* the port's own addresses */
	size_t count;
	const struct ibv_port_attr *infiniband; /* has its LIDs, in place of those */
};

/* Finds the port's addresses, without which `wanted` must stay SNIFFER_BOTH. */
int direction_learn(struct direction *direction, const struct port *port,
		    struct sniffer_message *message);
void direction_free(struct direction *direction);

static inline bool direction_owns_lid(const struct direction *direction, __be16 lid)
{
	const struct ibv_port_attr *link = direction->infiniband;

	return be16toh(lid) >> link->lmc == link->lid >> link->lmc;
}

enum sniffer_way direction_of(const struct direction *direction,
			      const struct sniffer_packet *packet);

/* Removes the packets that went the other way. */
void direction_select(const struct direction *direction, struct sniffer_batch *batch);

#endif
