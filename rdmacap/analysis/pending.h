/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow's requests that await their answer, in the order of their PSNs. */
#ifndef REPORT_PENDING_H
#define REPORT_PENDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A READ, or consecutive packets of a message up to one that can be acknowledged. */
struct request {
	int64_t psn; /* of its last packet */
	int64_t time;
	uint64_t packet; /* the number of its first in the capture */
	uint64_t va;
	uint32_t rkey;
	uint32_t bytes;
	uint32_t epoch;
	uint32_t answers; /* of a READ */
	uint8_t opcode;	  /* of its first packet */
	bool ends_message;
	bool open; /* the next packet continues it */
	bool again;
};

struct pending {
	struct request *all; /* a circle */
	uint32_t room;	     /* a power of two */
	uint32_t first;
	uint32_t count;
};

static inline struct request *pending_at(const struct pending *pending, uint32_t index)
{
	return &pending->all[(pending->first + index) & (pending->room - 1)];
}

static inline void pending_drop_first(struct pending *pending)
{
	/* An emptied circle starts over, and so stays in the cache. */
	pending->first = --pending->count ? pending->first + 1 : 0;
}

/* How many have this PSN or an earlier one. */
uint32_t pending_up_to(const struct pending *pending, int64_t psn);

static inline struct request *pending_last_up_to(const struct pending *pending, int64_t psn)
{
	const uint32_t count = pending_up_to(pending, psn);

	return count ? pending_at(pending, count - 1) : NULL;
}

/* Makes a place for this PSN, which the caller fills. */
struct request *pending_insert(struct pending *pending, int64_t psn);

#endif
