/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When the capture lost packets, to within a sample, so that each file owns up to the losses of its
 * own time. Sampling makes the driver query the firmware, so the capture thread never does it.
 */
#ifndef DUMP_LOSSES_H
#define DUMP_LOSSES_H

#include <pthread.h>

#include "capture/file/encode.h"
#include "capture/live.h"

#define LOSS_CHANGES 4096U

struct losses {
	const struct live *live;
	pthread_mutex_t lock;
	bool frozen;
	struct provenance latest;
	uint64_t began;
	uint64_t count;
	struct loss_sample {
		uint64_t time;
		uint64_t dropped;
		uint64_t port_dropped;
		uint64_t link_changes;
	} changes[LOSS_CHANGES]; /* the newest */
};

void losses_start(struct losses *losses, const struct live *live, uint64_t began);

/* Takes the last sample. */
void losses_freeze(struct losses *losses);

/* The counts from a time until now, or from earlier if there is no sample for that time. */
struct file_tail losses_since(struct losses *losses, uint64_t time);

#endif
