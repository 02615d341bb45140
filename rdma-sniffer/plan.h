/* SPDX-License-Identifier: BSD-3-Clause */
/* From a name to the ports that it means. */
#ifndef PLAN_H
#define PLAN_H

#include "port.h"

struct plan {
	struct port ports[MAX_PORTS]; /* all of one link layer, and no two the same */
	uint32_t count;
};

/* On success the message may hold a warning. */
int plan_make(const struct name *name, struct plan *plan, struct sniffer_message *message);

/* As far as can be told without creating a queue. */
bool plan_can_capture(const struct port *port);

#endif
