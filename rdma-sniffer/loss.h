/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the ring lost. The adapter's count of packets without a buffer is shared by every
 * application on the port, so it is believed only once our own ring has run short.
 */
#ifndef LOSS_H
#define LOSS_H

#include <stdatomic.h>

#include "port.h"

struct loss {
	int fd;			    /* the adapter's counter, or -1 */
	uint64_t base;		    /* its value at the open */
	_Atomic uint64_t counter;   /* its last value, extended from 32 bits */
	_Atomic uint64_t read_at;   /* monotonic nanoseconds */
	_Atomic uint64_t shortages; /* how many the last value is known to cover */
	uint64_t due;
};

void loss_open(struct loss *loss, const struct port *port);
void loss_close(struct loss *loss);

/* For the reader to call once a batch after the first shortage, so that no wrap goes unseen. */
void loss_track(struct loss *loss);

/* An upper bound on the packets lost in this many shortages. Safe in a signal handler. */
uint64_t loss_count(struct loss *loss, uint64_t shortages);

#endif
