/* SPDX-License-Identifier: BSD-3-Clause */
/* From a name to the ports that it means. */
#ifndef PLAN_H
#define PLAN_H

#include "host/port.h"

struct plan {
	struct name name;
	struct port ports[MAX_PORTS]; /* all of one link layer, and no two the same */
	uint32_t count;
};

/* Parses a name, and finds its ports. On success the message may hold a warning. */
int plan_make(const char *text, struct plan *plan, struct sniffer_message *message);

/* Gives the port's state if it can be captured, as far as can be told without steering anything. */
int plan_can_capture(const struct port *port, bool *can, struct port_state *state,
		     struct sniffer_message *message);

#endif
