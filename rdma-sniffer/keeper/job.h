/* SPDX-License-Identifier: BSD-3-Clause */
/* What the keeper does for one port. Every signal that can be blocked is, from start to end. */
#ifndef KEEPER_JOB_H
#define KEEPER_JOB_H

#include "base/message.h"
#include "host/port.h"
#include "keeper/protocol.h"
#include "keeper/record.h"

struct job {
	struct port port;
	uint32_t qp;
	char function[64]; /* its PCI address */
	volatile struct record *record;
	int fds[KEEPER_MAX_FDS]; /* for the engine */
	uint32_t fd_count;
	uint64_t last_step; /* for the reply */
	int config; /* PCI configuration space, or -1; it works only if opened with privileges */
	struct sniffer_message message;
};

/* One keeper has a port's record at a time; the others are told whose capture that is. */
int record_take(struct job *job);
void record_sign(struct job *job, pid_t capturer);
void record_release(void);

#define CAPABILITY(number) (UINT64_C(1) << (number))

/* Gives up every other capability for good, and every way of gaining one. */
int privileges_keep(struct job *job, uint64_t capabilities);

/* Explains a file that would not open or take a write. */
int refuse_file(struct job *job, const char *what, int error);

/* Each undo() reverses whatever the record says, whichever keeper wrote it. */
int infiniband_arm(struct job *job);
int infiniband_arm_first(struct job *job);
int infiniband_undo(struct job *job);
int chelsio_arm(struct job *job);
int chelsio_undo(struct job *job);
int rxe_arm(struct job *job);

#endif
