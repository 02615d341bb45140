/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The requests that wait for an answer, in the order of their PSNs. Those that were answered last
 * stay behind them while there is room, so that a wrong pairing can be undone.
 */
#ifndef FLOW_PENDING_H
#define FLOW_PENDING_H

#include <stdbool.h>

#include "wire/headers.h"

/* Consecutive packets of one message, up to one that may be answered by itself. */
struct run {
	int64_t psn;	/* of its last packet; a READ's first PSN */
	int64_t time;	/* of that packet */
	uint64_t frame; /* of its first packet, as are these three */
	uint64_t va;
	uint32_t rkey;
	uint32_t bytes;
	uint16_t packets;
	uint16_t largest; /* payload */
	uint16_t epoch;
	uint8_t opcode;
	bool ends_message : 1;
	bool open : 1; /* the next packet may join it */
	bool repeated : 1;
};

struct pending {
	struct run *runs; /* a circle */
	uint32_t capacity;
	uint32_t head;
	uint32_t count;
	uint32_t answered; /* runs before the head that are still intact */
};

/* Answered runs have negative indexes. */
static inline struct run *pending_at(const struct pending *pending, int32_t index)
{
	return &pending->runs[(pending->head + (uint32_t)index) & (pending->capacity - 1)];
}

static inline struct run *pending_newest(const struct pending *pending)
{
	return pending->count ? pending_at(pending, (int32_t)pending->count - 1) : NULL;
}

/* The index of the first run, answered or not, whose `psn` is this or more. */
int32_t pending_find(const struct pending *pending, int64_t psn);

/* Makes a place in order, for the caller to fill. It keeps up to `history` answered runs. */
struct run *pending_insert(struct pending *pending, int64_t psn, uint32_t history);

static inline void pending_drop_oldest(struct pending *pending)
{
	pending->head++;
	pending->count--;
	pending->answered++;
}

static inline void pending_restore(struct pending *pending)
{
	pending->head--;
	pending->count++;
	pending->answered--;
}

#endif
