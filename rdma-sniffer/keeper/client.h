/* SPDX-License-Identifier: BSD-3-Clause */
/* Asking the keeper, the separate program that does whatever needs root or must outlive us. */
#ifndef STEERING_KEEPER_H
#define STEERING_KEEPER_H

#include "host/port.h"
#include "keeper/protocol.h"

struct keeper {
	int socket; /* -1 if there is none; readable once the keeper has gone */
	int fds[KEEPER_MAX_FDS];
	uint32_t fd_count;
	uint64_t last_step; /* as in its reply */
};

struct keeper_qp {
	uint32_t number;
	int verbs;
};

/* On success the message may have gained a warning. */
int keeper_start(struct keeper *keeper, const char *job, const struct port *port,
		 const struct keeper_qp *qp, struct sniffer_message *message);

/* Returns once the job is undone, or cannot be. A forked child passes `inherited`, and only lets
 * go. */
int keeper_stop(struct keeper *keeper, const struct port *port, bool inherited,
		struct sniffer_message *message);

/* Undoes what an earlier keeper left. */
int keeper_disarm(const struct port *port, struct sniffer_message *message);

/* Fills in `capturer` and `left_armed`, from `pci`. Only root can tell. */
int keeper_inspect(const struct port *port, struct sniffer_facts *facts,
		   struct sniffer_message *message);

#endif
