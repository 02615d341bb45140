// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "common/say.h"

static void unlock(struct spool **spool)
{
	pthread_cond_broadcast(&(*spool)->changed);
	pthread_mutex_unlock(&(*spool)->lock);
}

/* Holds the lock to the end of the function, and then wakes the other thread. */
#define LOCKED(spool)                                                                              \
	__attribute__((cleanup(unlock), unused)) struct spool *locked =                            \
		(pthread_mutex_lock(&(spool)->lock), (spool))

void spool_create(struct spool *spool, uint64_t size, bool held)
{
	*spool = (struct spool){
		.size = roundup(size, SPOOL_BLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.held_from = held ? 0 : UINT64_MAX,
	};
	spool->memory = mmap(NULL, spool->size + SPOOL_MAX_RECORD, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (spool->memory == MAP_FAILED)
		die("cannot have %ju MiB of memory (%s); ask for less", (uintmax_t)(size / MIB),
		    strerror(errno));
	madvise(spool->memory, spool->size, MADV_HUGEPAGE);
	madvise(spool->memory, spool->size + SPOOL_MAX_RECORD, MADV_DONTDUMP);
	/* A page fault in the middle of a burst would cost packets. */
	memset(spool->memory, 0, spool->size);
}

void spool_free(struct spool *spool)
{
	munmap(spool->memory, spool->size + SPOOL_MAX_RECORD);
}

uint64_t spool_await_room(struct spool *spool, uint64_t position)
{
	LOCKED(spool);
	while (!spool->abandoned && position > spool->released + spool->size)
		pthread_cond_wait(&spool->changed, &spool->lock);
	return spool->abandoned ? 0 : spool->released + spool->size;
}

void spool_add(struct spool *spool, const struct segment *segment)
{
	LOCKED(spool);
	while (!spool->abandoned && spool->added - spool->taken == SPOOL_SEGMENTS)
		pthread_cond_wait(&spool->changed, &spool->lock);
	spool->segments[spool->added++ % SPOOL_SEGMENTS] = *segment;
}

/*
 * Room is given back in order, so this waits until the writer is done with the last event. The room
 * before the oldest segment that is left is kept for the file's head.
 */
static void forget(struct spool *spool)
{
	if (spool->writing || spool->taken < spool->held_from)
		return;
	for (; spool->taken + 1 < spool->added; spool->taken++) {
		const struct segment *oldest = &spool->segments[spool->taken % SPOOL_SEGMENTS];

		if (oldest->end > spool->horizon)
			break;
		spool->forgotten += oldest->packets;
		spool->released = MAX(spool->released, oldest->end - SPOOL_MAX_RECORD);
		spool->segments[(spool->taken + 1) % SPOOL_SEGMENTS].follows_gap = true;
	}
}

void spool_forget_before(struct spool *spool, uint64_t position)
{
	LOCKED(spool);
	spool->horizon = position;
	forget(spool);
}

void spool_hold(struct spool *spool)
{
	LOCKED(spool);
	spool->held_from = spool->added;
}

void spool_forget_held(struct spool *spool)
{
	LOCKED(spool);
	while (spool->added > MAX(spool->taken, spool->held_from))
		spool->forgotten += spool->segments[--spool->added % SPOOL_SEGMENTS].packets;
}

void spool_let_go(struct spool *spool, bool ended)
{
	LOCKED(spool);
	spool->held_from = UINT64_MAX;
	spool->ended = ended;
}

bool spool_is_empty(struct spool *spool)
{
	LOCKED(spool);
	return spool->taken == spool->added;
}

bool spool_is_abandoned(struct spool *spool)
{
	LOCKED(spool);
	return spool->abandoned;
}

bool spool_take(struct spool *spool, struct segment *segment)
{
	LOCKED(spool);
	spool->writing = false;
	forget(spool);
	pthread_cond_broadcast(&spool->changed);
	while (spool->taken >= MIN(spool->held_from, spool->added) && !spool->ended)
		pthread_cond_wait(&spool->changed, &spool->lock);
	if (spool->taken == spool->added)
		return false;
	spool->writing = true;
	*segment = spool->segments[spool->taken++ % SPOOL_SEGMENTS];
	return true;
}

void spool_release(struct spool *spool, uint64_t position)
{
	LOCKED(spool);
	spool->released = MAX(spool->released, position);
}

void spool_abandon(struct spool *spool)
{
	LOCKED(spool);
	spool->abandoned = true;
}
