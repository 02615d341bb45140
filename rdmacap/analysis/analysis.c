// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/analysis.h"

#include "common/thread.h"

/* Large enough that handing over costs little, and small enough to stay in the cache. */
#define BLOCK_SIGHTINGS 2048U
#define BLOCKS 8U

struct block {
	uint32_t count;
	bool last;
	struct sighting sightings[BLOCK_SIGHTINGS + BATCH_RECORDS];
};

struct analysis {
	struct intake intake;
	struct block *block; /* being filled */
	bool threaded;

	/* Once the second thread runs. */
	GAsyncQueue *full;
	GAsyncQueue *empty;
	pthread_t thread;

	char apart[CACHE_LINE]; /* so that the two threads write to no line in common */
	struct channels channels;
};

struct analysis *analysis_new(struct analysis_options options)
{
	struct analysis *analysis = g_new0(struct analysis, 1);

	intake_start(&analysis->intake);
	channels_start(&analysis->channels, options.traced);
	analysis->block = g_new0(struct block, 1);
	analysis->threaded = options.threaded;
	return analysis;
}

static void *take_blocks(void *argument)
{
	struct analysis *analysis = argument;

	for (bool last = false; !last;) {
		struct block *block = g_async_queue_pop(analysis->full);

		channels_take(&analysis->channels, block->sightings, block->count);
		last = block->last;
		g_async_queue_push(analysis->empty, block);
	}
	return NULL;
}

static void start_second_thread(struct analysis *analysis)
{
	analysis->full = g_async_queue_new();
	analysis->empty = g_async_queue_new_full(g_free);
	for (uint32_t i = 1; i < BLOCKS; i++)
		g_async_queue_push(analysis->empty, g_new(struct block, 1));
	analysis->thread = thread_start(take_blocks, analysis);
}

static void hand_over(struct analysis *analysis, bool last)
{
	struct block *block = analysis->block;

	if (analysis->threaded && !analysis->full && !last)
		start_second_thread(analysis);
	if (analysis->full) {
		block->last = last;
		g_async_queue_push(analysis->full, block);
		analysis->block = g_async_queue_pop(analysis->empty);
	} else {
		channels_take(&analysis->channels, block->sightings, block->count);
	}
	analysis->block->count = 0;
}

/* Afterwards the channels have had every sighting, and belong to the caller's thread. */
static void catch_up(struct analysis *analysis)
{
	hand_over(analysis, true);
	if (!analysis->full)
		return;
	pthread_join(analysis->thread, NULL);
	g_clear_pointer(&analysis->full, g_async_queue_unref);
	g_clear_pointer(&analysis->empty, g_async_queue_unref);
}

void analysis_free(struct analysis *analysis)
{
	catch_up(analysis);
	channels_free(&analysis->channels);
	intake_free(&analysis->intake);
	g_free(analysis->block);
	g_free(analysis);
}

void analysis_take(struct analysis *analysis, const struct record *records, uint32_t count)
{
	struct block *block = analysis->block;

	block->count +=
		intake_take(&analysis->intake, records, count, block->sightings + block->count);
	if (block->count >= BLOCK_SIGHTINGS)
		hand_over(analysis, false);
}

uint64_t analysis_packets(const struct analysis *analysis)
{
	return analysis->intake.totals.clock.packets;
}

void analysis_snapshot(struct analysis *analysis, const struct coverage *coverage,
		       struct snapshot *snapshot)
{
	catch_up(analysis);
	channels_settle(&analysis->channels);
	snapshot_make(snapshot, &analysis->intake, &analysis->channels);
	snapshot->coverage = *coverage;
}
