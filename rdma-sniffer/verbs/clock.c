// SPDX-License-Identifier: BSD-3-Clause
#include "verbs/clock.h"

#include <stdlib.h>
#include <unistd.h>

#include "verbs/ptp.h"
#include "verbs/ring/devx.h"

#define HORIZON_MS 100 /* a sample costs several PCIe reads: at most ten a second */
#define MAX_DISORDER_MS 1000
#define SAMPLE_TRIES 3
#define UNDISTURBED_NS (10 * NS_PER_US)
#define STEP_NS (50 * NS_PER_US) /* a smaller disagreement is noise, and is spread out */

static uint64_t rate_of(uint64_t ns, uint64_t cycles)
{
	return (uint64_t)(((uint128_t)ns << RATE_SHIFT) / cycles);
}

static uint64_t to_cycles(uint64_t ns, uint64_t rate)
{
	return (uint64_t)(((uint128_t)ns << RATE_SHIFT) / rate);
}

/* The count nearest to `near` that has these low bits. */
static uint64_t widen(uint64_t low, uint64_t mask, uint64_t near)
{
	const uint64_t ahead = (low - near) & mask;

	return ahead > mask / 2 ? near + ahead - mask - 1 : near + ahead;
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

static void follow_offset(struct clock *clock)
{
	uint64_t best = UINT64_MAX;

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

static void follow_system(struct clock *clock, const struct clock_sample *sample)
{
	const uint64_t cycles = (sample->cycles - clock->last.cycles) & clock->mask;

	if (cycles >= clock->horizon / 2) {
		const uint64_t rate = rate_of(sample->ns - clock->last.ns, cycles);

		/* Beyond any slewing: the counter stood still, or was reset or stepped. */
		if (distance(rate, clock->nominal) < clock->nominal / 8)
			clock->rate = rate;
	}
	follow_offset(clock);
}

/* Not mlx5dv_ts_to_ns(), whose 64-bit product overflows within seconds of the kernel's update. */
static bool follow_ptp(struct clock *clock, struct clock_sample *sample)
{
	struct ptp_page page;
	uint64_t updated;

	if (!ptp_read_page(clock->context, &page))
		return false;
	clock->rate = page.rate;
	updated = widen(page.cycles, page.mask, sample->cycles);
	if (is_before(clock, sample->cycles, updated))
		sample->ns = page.ns - cycles_to_ns(updated - sample->cycles, page.rate);
	else
		sample->ns = page.ns + cycles_to_ns(sample->cycles - updated, page.rate);
	return true;
}

/* The same pair as read_counter() gives. The stamp supplies the bits that the page lacks. */
static bool read_through_ptp(struct clock *clock, uint64_t stamp, struct clock_sample *sample)
{
	const bool in_cycles = clock->source != CLOCK_FROM_PTP;
	struct ptp_reading reading;
	struct ptp_page page;

	follow_offset(clock);
	/* The page first, so that it is from before the reading. */
	if ((in_cycles && !ptp_read_page(clock->context, &page)) || !ptp_read(clock->ptp, &reading))
		return false;
	*sample = (struct clock_sample){ reading.ptp, reading.system - clock->offset };
	if (!in_cycles)
		return true;
	sample->cycles =
		widen(page.cycles + to_cycles(reading.ptp - page.ns, page.rate), page.mask, stamp) &
		clock->mask;
	return reading.ptp >= page.ns;
}

static bool read_sample(struct clock *clock, uint64_t stamp, struct clock_sample *sample)
{
	if (clock->source == CLOCK_FROM_COUNTER)
		return read_counter(clock, sample);
	/* The page alone gives the PTP clock's time for a stamp, within 18 minutes at 1 GHz. */
	if (clock->follows_ptp) {
		sample->cycles = stamp;
		return true;
	}
	return read_through_ptp(clock, stamp, sample);
}

/* Where the last sample and the rate put a later cycle count. */
static struct clock_sample project(const struct clock *clock, uint64_t cycles)
{
	const uint64_t since = (cycles - clock->last.cycles) & clock->mask;

	return (struct clock_sample){ cycles, clock->last.ns + cycles_to_ns(since, clock->rate) };
}

static void take_sample(struct clock *clock, uint64_t stamp)
{
	struct clock_sample sample = { 0 };

	/* The counter of an unplugged adapter reads 0. */
	if (!read_sample(clock, stamp, &sample) || !sample.cycles ||
	    is_before(clock, sample.cycles, stamp))
		sample = project(clock, stamp);
	else if (clock->kind == SNIFFER_CLOCK_ADAPTER)
		follow_system(clock, &sample);
	else if (!clock->follows_ptp || !follow_ptp(clock, &sample))
		sample = project(clock, sample.cycles);
	clock->last = sample;
}

/* Runs the segment from its start to the horizon past the last sample. */
static void aim(struct clock *clock)
{
	const struct clock_sample end = project(clock, clock->last.cycles + clock->horizon);
	uint64_t expected;

	clock->length = (end.cycles - clock->start.cycles) & clock->mask;
	expected = cycles_to_ns(clock->length, clock->rate);
	if (distance(end.ns - clock->start.ns, expected) > STEP_NS + expected / 10000)
		clock->start.ns = end.ns - expected;
	clock->slope = rate_of(end.ns - clock->start.ns, clock->length);
}

static void advance(struct clock *clock, uint64_t cycles)
{
	clock->start.cycles += cycles;
	clock->start.ns += cycles_to_ns(cycles, clock->slope);
	clock->length -= cycles;
}

/* The first sample had no stamp to take its high bits from. */
static void anchor(struct clock *clock, uint64_t stamp)
{
	const uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - clock->unanchored_since;
	struct ptp_page page;

	if (!ptp_read_page(clock->context, &page))
		return;
	clock->last.cycles =
		widen(clock->last.cycles, page.mask, stamp - to_cycles(elapsed, clock->nominal)) &
		clock->mask;
	clock->start = clock->last;
	clock->unanchored_since = 0;
	aim(clock);
}

static uint64_t time_outside_segment(struct clock *clock, uint64_t stamp)
{
	/* A copy that was sent may be stamped before the received one ahead of it. */
	const uint64_t early = (clock->start.cycles - stamp) & clock->mask;

	if (early && early <= clock->horizon * (MAX_DISORDER_MS / HORIZON_MS))
		return clock->start.ns - cycles_to_ns(early, clock->slope);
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

/* An old libmlx5 does not tell the kernel that it wants cycles, so only DEVX can say what comes. */
static bool may_get_real_time_for_cycles(const struct adapter *adapter, bool plain)
{
	return adapter->port->driver->has_mlx5dv && rdma_core_is_before_35() &&
	       (plain || !devx_answers(adapter));
}

int clock_open(struct clock *clock, const struct adapter *adapter, enum sniffer_clock kind,
	       bool plain, enum stamps *stamps, struct sniffer_message *message)
{
	enum devx_formats formats;

	*clock = (struct clock){
		.kind = kind == SNIFFER_CLOCK_BEST ? SNIFFER_CLOCK_ADAPTER : kind,
		.context = adapter->context,
		.ptp = -1,
		.mask = adapter->limits.completion_timestamp_mask,
	};
	*stamps = STAMPS_NONE;
	if (kind == SNIFFER_CLOCK_HOST || !adapter->limits.hca_core_clock || !clock->mask)
		return 0;
	if (may_get_real_time_for_cycles(adapter, plain))
		return 0;
	if (read_counter(clock, &clock->last)) {
		clock->source = CLOCK_FROM_COUNTER;
		*stamps = STAMPS_CYCLES;
	}
	if (plain || !adapter->port->driver->has_mlx5dv)
		return 0;
	formats = devx_stamp_formats(adapter);
	if (clock->kind == SNIFFER_CLOCK_ADAPTER) {
		if (clock->source == CLOCK_FROM_COUNTER && formats != DEVX_ONLY_REAL_TIME)
			return 0;
		*stamps = STAMPS_NONE;
		if (ptp_open(adapter->port, &clock->ptp, message))
			return -1;
		if (clock->ptp < 0)
			return 0;
	}
	/* The PTP clock is the reference. Where that is hardware, the page is only a copy of it. */
	if (formats == DEVX_ONLY_REAL_TIME)
		*stamps = STAMPS_REAL_TIME_ONLY;
	else
		*stamps = formats == DEVX_BOTH_FORMATS ? STAMPS_REAL_TIME : STAMPS_CYCLES;
	return 0;
}

static bool take_first_sample(struct clock *clock)
{
	struct ptp_page page = { 0 };

	if (clock->source == CLOCK_FROM_PAGE) {
		clock->unanchored_since = now_ns(CLOCK_MONOTONIC);
		if (!ptp_read_page(clock->context, &page))
			return false;
	}
	if (clock->source == CLOCK_FROM_PTP && clock->follows_ptp)
		return true;
	if (!read_sample(clock, page.cycles, &clock->last))
		return false;
	if (clock->follows_ptp)
		return follow_ptp(clock, &clock->last);
	follow_offset(clock);
	return true;
}

void clock_start(struct clock *clock, const struct adapter *adapter, enum stamps stamps)
{
	uint64_t khz = adapter->limits.hca_core_clock;

	if (stamps > STAMPS_CYCLES) {
		clock->source = CLOCK_FROM_PTP;
		clock->mask = INT64_MAX;
		khz = NS_PER_MS;
	} else if (clock->source != CLOCK_FROM_COUNTER) {
		clock->source = CLOCK_FROM_PAGE;
	}
	clock->follows_ptp =
		clock->kind == SNIFFER_CLOCK_UNSYNCED && adapter->port->driver->has_mlx5dv;
	if (stamps != STAMPS_NONE) {
		clock->horizon = khz * HORIZON_MS;
		clock->rate = clock->nominal = rate_of(NS_PER_MS, khz);
	}
	if (stamps == STAMPS_NONE || !take_first_sample(clock)) {
		clock->kind = SNIFFER_CLOCK_HOST;
		clock->source = CLOCK_FROM_NOWHERE;
		return;
	}
	clock->start = clock->last;
	aim(clock);
}

void clock_close(struct clock *clock)
{
	if (clock->ptp >= 0)
		close(clock->ptp);
}

const char *clock_path(const struct clock *clock)
{
	static const char *const paths[] = {
		[CLOCK_FROM_NOWHERE] = "host",
		[CLOCK_FROM_COUNTER] = "cycles",
		[CLOCK_FROM_PAGE] = "cycles by PTP",
		[CLOCK_FROM_PTP] = "real time",
	};

	return paths[clock->source];
}

static struct clock_segment present_segment(const struct clock *clock)
{
	return (struct clock_segment){ clock->start.cycles, clock->mask, clock->length + 1,
				       clock->slope, clock->start.ns + clock->offset };
}

struct clock_segment clock_segment(const struct clock *clock)
{
	const bool counts_cycles =
		clock->source == CLOCK_FROM_COUNTER || clock->source == CLOCK_FROM_PAGE;

	return counts_cycles && !clock->unanchored_since ? present_segment(clock)
							 : (struct clock_segment){ 0 };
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
	if (clock->source == CLOCK_FROM_PTP) {
		for (struct sniffer_packet *each = packet; each < end; each++)
			each->time = ptp_time_of_stamp(each->time);
		if (clock->follows_ptp)
			return;
	}
	if (unlikely(clock->unanchored_since) && packet < end)
		anchor(clock, packet->time);
	while (packet < end) {
		const struct clock_segment segment = present_segment(clock);

		for (; packet < end && segment_covers(&segment, packet->time); packet++)
			packet->time = segment_time(&segment, packet->time);
		if (packet < end) {
			packet->time = time_outside_segment(clock, packet->time);
			packet++->time += clock->offset;
		}
	}
}
