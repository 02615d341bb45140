// SPDX-License-Identifier: BSD-3-Clause
#include "clock.h"

#include <infiniband/mlx5dv.h>
#include <stdlib.h>

#include "util.h"

#define RATE_SHIFT 48
#define HORIZON_MS 100 /* a sample costs several PCIe reads: at most ten a second */
#define MAX_DISORDER_MS 1000
#define SAMPLE_TRIES 3
#define UNDISTURBED_NS (10 * NS_PER_US)
#define STEP_NS (50 * NS_PER_US) /* a smaller disagreement is noise, and is spread out */

static uint64_t to_ns(uint64_t cycles, uint64_t rate)
{
	return (uint64_t)((uint128_t)cycles * rate >> RATE_SHIFT);
}

static uint64_t rate_of(uint64_t ns, uint64_t cycles)
{
	return (uint64_t)(((uint128_t)ns << RATE_SHIFT) / cycles);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return (uint64_t)llabs((int64_t)(a - b));
}

static bool is_before(const struct clock *clock, uint64_t cycles, uint64_t other)
{
	return ((cycles - other) & clock->mask) > clock->mask / 2;
}

/* Pairs the counter with the monotonic clock, which NTP steers but nobody steps. */
static bool read_counter(const struct clock *clock, struct clock_sample *sample)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES && best > UNDISTURBED_NS; i++) {
		struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
		const uint64_t before = now_ns(CLOCK_MONOTONIC);
		const int error = ibv_query_rt_values_ex(clock->context, &values);
		const uint64_t took = now_ns(CLOCK_MONOTONIC) - before;

		if (error)
			return false;
		if (took < best) {
			best = took;
			sample->cycles = (uint64_t)values.raw_clock.tv_nsec & clock->mask;
			sample->ns = before + took / 2;
		}
	}
	return true;
}

static void follow_system(struct clock *clock, const struct clock_sample *sample)
{
	const uint64_t cycles = (sample->cycles - clock->last.cycles) & clock->mask;
	uint64_t best = UINT64_MAX;

	if (cycles >= clock->horizon / 2) {
		const uint64_t rate = rate_of(sample->ns - clock->last.ns, cycles);

		/* Beyond any slewing: the counter stood still or was reset. */
		if (distance(rate, clock->nominal) < clock->nominal / 8)
			clock->rate = rate;
	}
	for (int i = 0; i < SAMPLE_TRIES && best > UNDISTURBED_NS; i++) {
		const uint64_t before = now_ns(CLOCK_MONOTONIC);
		const uint64_t real = now_ns(CLOCK_REALTIME);
		const uint64_t took = now_ns(CLOCK_MONOTONIC) - before;
		const uint64_t offset = real - (before + took / 2);

		/* It moves only when the system clock is stepped. */
		if (took < best && distance(offset, clock->offset) > took)
			clock->offset = offset;
		best = MIN(best, took);
	}
}

/* Not mlx5dv_ts_to_ns(), whose 64-bit product overflows within seconds of the kernel's update. */
static bool follow_ptp(struct clock *clock, struct clock_sample *sample)
{
	struct mlx5dv_clock_info info;
	uint64_t since;

	if (mlx5dv_get_clock_info(clock->context, &info) || info.shift > RATE_SHIFT)
		return false;
	clock->rate = (uint64_t)info.mult << (RATE_SHIFT - info.shift);
	since = (sample->cycles - info.last_cycles) & info.mask;
	if (since > info.mask / 2)
		sample->ns = info.nsec - to_ns(-since & info.mask, clock->rate);
	else
		sample->ns = info.nsec + to_ns(since, clock->rate);
	return true;
}

/* Where the last sample and the rate put a later cycle count. */
static struct clock_sample project(const struct clock *clock, uint64_t cycles)
{
	const uint64_t since = (cycles - clock->last.cycles) & clock->mask;

	return (struct clock_sample){ cycles, clock->last.ns + to_ns(since, clock->rate) };
}

static void take_sample(struct clock *clock, uint64_t stamp)
{
	struct clock_sample sample;

	/* The counter of an unplugged adapter reads 0. */
	if (!read_counter(clock, &sample) || !sample.cycles ||
	    is_before(clock, sample.cycles, stamp))
		sample = project(clock, stamp);
	else if (clock->kind == SNIFFER_CLOCK_ADAPTER)
		follow_system(clock, &sample);
	else if (!clock->has_ptp || !follow_ptp(clock, &sample))
		sample = project(clock, sample.cycles);
	clock->last = sample;
}

/* Runs the segment from its start to the horizon past the last sample. */
static void aim(struct clock *clock)
{
	const struct clock_sample end = project(clock, clock->last.cycles + clock->horizon);
	uint64_t expected;

	clock->length = (end.cycles - clock->start.cycles) & clock->mask;
	expected = to_ns(clock->length, clock->rate);
	if (distance(end.ns - clock->start.ns, expected) > STEP_NS + expected / 10000)
		clock->start.ns = end.ns - expected;
	clock->slope = rate_of(end.ns - clock->start.ns, clock->length);
}

static void advance(struct clock *clock, uint64_t cycles)
{
	clock->start.cycles += cycles;
	clock->start.ns += to_ns(cycles, clock->slope);
	clock->length -= cycles;
}

static uint64_t time_outside_segment(struct clock *clock, uint64_t stamp)
{
	/* A copy that was sent may be stamped before the received one ahead of it. */
	const uint64_t early = (clock->start.cycles - stamp) & clock->mask;

	if (early && early <= clock->horizon * (MAX_DISORDER_MS / HORIZON_MS))
		return clock->start.ns - to_ns(early, clock->slope);
	advance(clock, clock->length);
	/* The counter was reset, or went more than half way round in silence. */
	if (is_before(clock, stamp, clock->start.cycles))
		clock->start.cycles = stamp;
	take_sample(clock, stamp);
	aim(clock);
	/* A short segment is one that the counter cannot come round to again unnoticed. */
	advance(clock, (stamp - clock->start.cycles) & clock->mask);
	return clock->start.ns;
}

void clock_open(struct clock *clock, const struct adapter *adapter, enum sniffer_clock kind)
{
	const uint64_t khz = adapter->limits.hca_core_clock;

	*clock = (struct clock){
		.kind = SNIFFER_CLOCK_HOST,
		.context = adapter->context,
		.mask = adapter->limits.completion_timestamp_mask,
		.horizon = khz * HORIZON_MS,
	};
	if (kind == SNIFFER_CLOCK_HOST || !khz || !clock->mask ||
	    !read_counter(clock, &clock->last))
		return;
	clock->kind = kind == SNIFFER_CLOCK_BEST ? SNIFFER_CLOCK_ADAPTER : kind;
	clock->rate = clock->nominal = rate_of(NS_PER_MS, khz);
	clock->has_ptp = kind == SNIFFER_CLOCK_UNSYNCED && adapter->port->family == FAMILY_MLX5 &&
			 follow_ptp(clock, &clock->last);
	if (!clock->has_ptp)
		follow_system(clock, &clock->last);
	clock->start = clock->last;
	aim(clock);
}

void clock_stamp(struct clock *clock, const struct sniffer_batch *batch)
{
	struct sniffer_packet *packet = batch->next;
	const struct sniffer_packet *const end = batch->end;

	if (clock->kind == SNIFFER_CLOCK_HOST) {
		for (const uint64_t now = now_ns(CLOCK_REALTIME); packet < end; packet++)
			packet->time = now;
		return;
	}
	while (packet < end) {
		const uint64_t origin = clock->start.ns + clock->offset;
		const uint64_t start = clock->start.cycles, mask = clock->mask;
		const uint64_t length = clock->length, slope = clock->slope;
		uint64_t since;

		for (; packet < end && (since = (packet->time - start) & mask) <= length; packet++)
			packet->time = origin + to_ns(since, slope);
		if (packet < end) {
			packet->time = time_outside_segment(clock, packet->time);
			packet++->time += clock->offset;
		}
	}
}
