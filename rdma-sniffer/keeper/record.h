/* SPDX-License-Identifier: BSD-3-Clause */
/* The note under /run of who has a port, and of what a killed keeper would leave on it. */
#ifndef KEEPER_RECORD_H
#define KEEPER_RECORD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RECORD_DIR "/run/pcap-rdma"
#define RECORD_NAME "%s-port%u" /* by PCI address, since a device can be renamed */

/* A mapped file, written before each step, so that it is true even after SIGKILL. */
struct record {
	pid_t capturer;
	char command[20];
	uint32_t armed; /* a bit for each direction or tracer */
	uint32_t qp;
	uint32_t ticket;    /* with which the adapter's gateway may be locked */
	uint32_t semaphore; /* likewise for its command interface */
};

static inline bool record_is_stale(const volatile struct record *record)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): record_take() has mapped it. */
	return record->armed || record->ticket || record->semaphore;
}

#endif
