/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The memory between the capture thread and the writer: a circle of encoded packets, handed over in
 * segments. A position counts bytes from the start and never wraps.
 */
#ifndef DUMP_SPOOL_H
#define DUMP_SPOOL_H

#include <pthread.h>
#include <stdbool.h>

#include "base/util.h"

#define SPOOL_BLOCK UINT64_C(4096) /* what direct I/O is aligned to */
#define SPOOL_SEGMENTS 1024U
#define SPOOL_MAX_RECORD (512 * KIB)

enum segment_end {
	ENDS_NOTHING,
	ENDS_FILE,
	ENDS_RECORDING,
};

struct segment {
	uint64_t start;
	uint64_t end;
	uint64_t packets;
	uint64_t since; /* the time that it covers */
	uint64_t until;
	enum segment_end ends;
	bool follows_gap; /* the one before it was forgotten */
};

struct spool {
	/* A record that crosses the end lies whole there, and again at the start. */
	uint8_t *memory;
	uint64_t size;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct segment segments[SPOOL_SEGMENTS];
	uint64_t added;
	uint64_t taken;
	uint64_t forgotten; /* packets */
	uint64_t released;  /* a position: the bytes before it may be overwritten */
	uint64_t held_from; /* the writer is not to take this segment yet; or UINT64_MAX */
	uint64_t horizon;   /* a position: held segments that end by it are forgotten */
	bool writing;	    /* it has taken one, and not come back for the next */
	bool ended;	    /* nothing more will be added */
	bool abandoned;	    /* nothing more will be taken */
};

void spool_create(struct spool *spool, uint64_t size, bool held);
void spool_free(struct spool *spool);

static inline uint8_t *spool_at(const struct spool *spool, uint64_t position)
{
	return spool->memory + position % spool->size;
}

/* The capture thread's. Waits for room up to a position, and returns where the room ends, or 0. */
uint64_t spool_await_room(struct spool *spool, uint64_t position);
void spool_add(struct spool *spool, const struct segment *segment);
void spool_forget_before(struct spool *spool, uint64_t position);
void spool_hold(struct spool *spool); /* those that are added from now on */
void spool_forget_held(struct spool *spool);
void spool_let_go(struct spool *spool, bool ended);
bool spool_is_empty(struct spool *spool);
bool spool_is_abandoned(struct spool *spool);

/* The writer's. Waits for a segment; returns false after the last. */
bool spool_take(struct spool *spool, struct segment *segment);
void spool_release(struct spool *spool, uint64_t position);
void spool_abandon(struct spool *spool);

#endif
