// SPDX-License-Identifier: BSD-3-Clause
#include "source/merge.h"

#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/util.h"

#define NEVER UINT64_MAX
#define LAST_KEY (NEVER / MAX_SOURCES - 1)

/* A time this far ahead is a clock's fault, and is not waited for. */
#define FUTURE_NS NS_PER_S

/* While a hardware ring is held back, how often to see whether it is filling up. */
#define CROWDING_NS (100 * NS_PER_US)

struct lane {
	struct source *source;
	struct sniffer_batch batch;
	bool ended;
	struct sniffer_packet packets[SNIFFER_BATCH + 1]; /* the one after the last is NEVER */
};

struct merge {
	int timer;
	bool timing;
	bool stuck; /* the last borrow stopped at a packet that must wait */
	uint64_t failed_at;
	struct sniffer_message failure;
	uint32_t count;
	uint32_t entrants; /* the count, rounded up to a power of two */
	uint8_t lane_ports[MAX_SOURCES];
	uint8_t batch_ports[SNIFFER_BATCH];
	struct lane lanes[];
};

static bool is_empty(const struct lane *lane)
{
	return lane->batch.next == lane->batch.end;
}

struct merge *merge_create(const struct sources *sources)
{
	struct merge *merge = calloc(1, sizeof(*merge) + sources->count * sizeof(struct lane));

	if (!merge)
		return NULL;
	merge->failed_at = NEVER;
	merge->count = sources->count;
	for (merge->entrants = 2; merge->entrants < merge->count;)
		merge->entrants *= 2;
	for (uint32_t i = 0; i < merge->count; i++) {
		struct lane *lane = &merge->lanes[i];

		lane->source = sources->all[i];
		lane->batch = (struct sniffer_batch){ .next = lane->packets, .end = lane->packets };
		merge->lane_ports[i] = lane->source->port_index;
	}
	merge->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (merge->timer >= 0)
		return merge;
	free(merge);
	return NULL;
}

void merge_free(struct merge *merge)
{
	close(merge->timer);
	free(merge);
}

int merge_fd(const struct merge *merge)
{
	return merge->timer;
}

static void refill(struct merge *merge, struct lane *lane)
{
	struct sniffer_message failure;

	lane->batch.next = lane->packets;
	if (source_borrow(lane->source, &lane->batch, &failure)) {
		lane->ended = true;
		if (merge->failed_at == NEVER) {
			merge->failure = failure;
			merge->failed_at = now_ns(CLOCK_REALTIME);
		}
	}
	lane->batch.end->time = NEVER;
}

static bool is_crowded(const struct lane *lane)
{
	return !is_empty(lane) && lane->source->ops->crowded &&
	       lane->source->ops->crowded(lane->source);
}

/* The latest time up to which an empty lane can have nothing more. */
static uint64_t silent_until(const struct lane *lane)
{
	const uint64_t now = now_ns(CLOCK_REALTIME);

	/* A batch may be empty only because all of it was left out. */
	return source_poll(lane->source) == SOURCE_IDLE ? now - lane->source->delay : 0;
}

/* The latest time that may go out. */
static uint64_t find_limit(struct merge *merge)
{
	uint64_t limit = NEVER - 1, earliest = NEVER;

	for (struct lane *lane = merge->lanes; lane < merge->lanes + merge->count; lane++) {
		if (is_empty(lane) && !lane->ended)
			refill(merge, lane);
		if (is_empty(lane) && !lane->ended) {
			const uint64_t until = silent_until(lane);

			limit = MIN(limit, until);
		}
		earliest = MIN(earliest, lane->batch.next->time);
	}
	if (merge->failed_at != NEVER)
		return merge->failed_at;
	if (earliest <= limit || earliest == NEVER)
		return limit;
	if (earliest > now_ns(CLOCK_REALTIME) + FUTURE_NS)
		return NEVER - 1;
	/* Order is given up before packets are. */
	for (const struct lane *lane = merge->lanes; lane < merge->lanes + merge->count; lane++)
		if (is_crowded(lane))
			return NEVER - 1;
	return limit;
}

/* One number that sorts by time, then by lane. Times past its range sort last, and wait a turn. */
static uint64_t key_of(uint64_t time, uint64_t base, uint32_t lane)
{
	return MIN(MAX(time, base) - base, LAST_KEY) * MAX_SOURCES + lane;
}

/*
 * A knock-out tournament among the lanes' keys, which the least wins. Match 1 is the final, and
 * matches 2N and 2N + 1 lead to match N. Each remembers its loser. Nothing here can be
 * mispredicted.
 */
struct tournament {
	uint32_t entrants; /* a power of two */
	uint64_t losers[MAX_SOURCES];
};

static uint64_t play_all(struct tournament *tournament, const struct merge *merge, uint64_t base)
{
	const uint32_t entrants = tournament->entrants = merge->entrants;
	uint64_t winners[2 * MAX_SOURCES];

	for (uint32_t i = 0; i < entrants; i++)
		winners[entrants + i] = i < merge->count
						? key_of(merge->lanes[i].batch.next->time, base, i)
						: NEVER;
	for (size_t match = entrants - 1; match; match--) {
		/* At least two enter. */
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
		winners[match] = MIN(winners[2 * match], winners[2 * match + 1]);
		tournament->losers[match] = MAX(winners[2 * match], winners[2 * match + 1]);
	}
	return winners[1];
}

/* The winner's lane enters its next key, which meets those that the winner beat. */
static inline uint64_t play_again(struct tournament *tournament, uint32_t lane, uint64_t key)
{
	for (uint32_t match = (tournament->entrants + lane) / 2; match; match /= 2) {
		const uint64_t rival = tournament->losers[match];

		tournament->losers[match] = MAX(key, rival);
		key = MIN(key, rival);
	}
	return key;
}

int merge_borrow(struct merge *merge, struct sniffer_batch *batch, struct sniffer_message *message)
{
	const uint64_t limit = find_limit(merge);
	struct sniffer_packet *out = batch->next, *const end = out + SNIFFER_BATCH;
	struct sniffer_packet *heads[MAX_SOURCES];
	/* Each lane's next key, worked out a turn early so that the choice need not wait. */
	uint64_t following[MAX_SOURCES];
	uint64_t base = NEVER, first, last;
	struct tournament tournament;

	for (uint32_t i = 0; i < merge->count; i++) {
		heads[i] = merge->lanes[i].batch.next;
		base = MIN(base, heads[i]->time);
	}
	for (uint32_t i = 0; i < merge->count; i++)
		following[i] = heads[i]->time == NEVER ? NEVER : key_of(heads[i][1].time, base, i);
	merge->stuck = base > limit;
	first = play_all(&tournament, merge, base);
	last = key_of(MIN(limit, base + LAST_KEY - 1), base, MAX_SOURCES - 1);
	while (!merge->stuck && out < end && first <= last) {
		const uint32_t lane = first % MAX_SOURCES;
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a key names a lane. */
		const struct sniffer_packet *next = ++heads[lane];

		merge->batch_ports[out - batch->next] = merge->lane_ports[lane];
		*out++ = next[-1];
		/* It cannot be refilled while the batch points into it. */
		if (next->time == NEVER)
			break;
		first = play_again(&tournament, lane, following[lane]);
		following[lane] = key_of(next[1].time, base, lane);
	}
	merge->stuck |= first > last;
	for (uint32_t i = 0; i < merge->count; i++)
		merge->lanes[i].batch.next = heads[i];
	batch->end = out;
	batch->ports = merge->batch_ports;
	if (out > batch->next || merge->failed_at == NEVER)
		return 0;
	*message = merge->failure;
	return -1;
}

static void set_timer(struct merge *merge, uint64_t ns)
{
	if (ns || merge->timing)
		timerfd_settime(merge->timer, 0,
				&(struct itimerspec){ .it_value = timespec_of(ns) }, NULL);
	merge->timing = ns;
}

enum source_state merge_poll(struct merge *merge)
{
	uint64_t earliest = NEVER, delay = 0, longest = NEVER, now;
	bool silent = false;

	if (merge->failed_at != NEVER)
		return SOURCE_UNSIGNALLED;
	for (const struct lane *lane = merge->lanes; lane < merge->lanes + merge->count; lane++) {
		if (!is_empty(lane)) {
			earliest = MIN(earliest, lane->batch.next->time);
			longest = lane->source->ops->crowded ? CROWDING_NS : longest;
		} else if (source_poll(lane->source) != SOURCE_IDLE) {
			return SOURCE_UNSIGNALLED;
		} else {
			silent = true;
			delay = MAX(delay, lane->source->delay);
		}
	}
	if (earliest == NEVER) {
		set_timer(merge, 0);
		return SOURCE_IDLE;
	}
	now = now_ns(CLOCK_REALTIME);
	if (!silent || !merge->stuck || earliest + delay <= now)
		return SOURCE_UNSIGNALLED;
	set_timer(merge, MIN(earliest + delay - now, longest));
	return SOURCE_IDLE;
}

uint64_t merge_discard(struct merge *merge)
{
	uint64_t count = 0;

	for (struct lane *lane = merge->lanes; lane < merge->lanes + merge->count; lane++) {
		count += (uint64_t)(lane->batch.end - lane->batch.next);
		lane->batch.next = lane->batch.end;
	}
	return count;
}
