/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the ring lost. At best the queue has a counter of its own. Otherwise it may be in the one
 * that every application on the port shares, which is believed only once our ring has run short.
 */
#ifndef LOSS_H
#define LOSS_H

#include "verbs/ring/devx.h"

enum loss_counter {
	LOSS_UNCOUNTED,
	LOSS_SHARED,
	LOSS_PRIVATE,
};

struct loss {
	enum loss_counter kind;
	struct devx_counter own;
	int shared;		    /* its file, or -1 */
	uint64_t base;		    /* the counter's value at the open */
	_Atomic uint64_t counter;   /* its last value, extended from 32 bits */
	_Atomic uint64_t read_at;   /* monotonic nanoseconds */
	_Atomic uint64_t shortages; /* how many of the ring's the last value is known to cover */
	uint64_t restarts;	    /* likewise */
	uint64_t due;
};

struct lost {
	uint64_t count;
	enum sniffer_certainty certainty;
};

/* Before anything is steered to the ring. A `plain` one is kept from DEVX. */
int loss_open(struct loss *loss, struct ring *ring, bool plain, struct sniffer_message *message);

/* After the ring's close. A forked child passes `inherited`. */
void loss_close(struct loss *loss, bool inherited);

/* For the reader to call once a batch after the first shortage, so that no wrap goes unseen. */
void loss_track(struct loss *loss, const struct ring *ring);

/* Safe in a signal handler. */
struct lost loss_count(struct loss *loss, const struct ring *ring);

#endif
