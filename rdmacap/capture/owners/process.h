/* SPDX-License-Identifier: BSD-3-Clause */
/* What /proc says of a process. Its command line is never read. */
#ifndef OWNERS_PROCESS_H
#define OWNERS_PROCESS_H

#include "capture/owners/owner.h"

/* Text that is absent is empty. */
struct process {
	int32_t pid;
	int32_t rank; /* or -1 */
	char command[MAX_OWNER_TEXT + 1];
	char user[MAX_OWNER_TEXT + 1];
	char job[MAX_OWNER_TEXT + 1];
	char step[MAX_OWNER_TEXT + 1];
	char container[MAX_OWNER_TEXT + 1];
};

/*
 * Finds a thread's process. It fails if the thread started after `alive_at`, on CLOCK_BOOTTIME,
 * since its id or its QP's number has then been reused.
 */
bool process_read(int32_t thread, uint64_t alive_at, struct process *process);

/* Fills in the job, step, rank and container. A NUL must follow the environment's last byte. */
void process_place(struct process *process, const char *cgroups, const char *environment,
		   size_t size);

/* Its texts point into the process. */
struct owner process_as_owner(const struct process *process);

#endif
