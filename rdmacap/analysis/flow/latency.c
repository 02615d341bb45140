// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/flow/latency.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define FIRST_SAMPLES 4U
#define EXACT_SAMPLES 64U

/* A bucket is a float's exponent and the first 6 bits of its fraction, so its middle is within
 * 0.8%. */
#define BUCKET_SHIFT 17
#define BUCKETS_A_STEP 16U

static uint32_t bucket_of(float ns)
{
	uint32_t bits;

	ns = MAX(ns, 1);
	memcpy(&bits, &ns, sizeof(bits));
	return bits >> BUCKET_SHIFT;
}

static float middle_of(uint32_t bucket)
{
	const uint32_t bits = bucket << BUCKET_SHIFT | 1U << (BUCKET_SHIFT - 1);
	float ns;

	memcpy(&ns, &bits, sizeof(ns));
	return ns;
}

static void widen(struct latency *latency, uint32_t bucket)
{
	const uint32_t step = bucket - bucket % BUCKETS_A_STEP, was = latency->first_bucket;
	const uint32_t first = latency->buckets ? MIN(step, was) : step;
	const uint32_t end = MAX(step + BUCKETS_A_STEP, was + latency->buckets);
	uint32_t *counts = g_new0(uint32_t, end - first);

	if (latency->buckets)
		memcpy(counts + (was - first), latency->counts, latency->buckets * sizeof(*counts));
	g_free(latency->counts);
	latency->counts = counts;
	latency->first_bucket = (uint16_t)first;
	latency->buckets = (uint16_t)(end - first);
}

static void count_in(struct latency *latency, uint32_t bucket, uint32_t samples)
{
	uint32_t *count;

	if (unlikely(bucket - latency->first_bucket >= latency->buckets))
		widen(latency, bucket);
	count = &latency->counts[bucket - latency->first_bucket];
	*count += MIN(samples, UINT32_MAX - *count);
}

static void turn_to_buckets(struct latency *latency)
{
	g_autofree float *samples = g_steal_pointer(&latency->samples);

	for (uint64_t i = 0; i < latency->count; i++)
		count_in(latency, bucket_of(samples[i]), 1);
}

static bool is_power_of_two(uint64_t number)
{
	return !(number & (number - 1));
}

void latency_add(struct latency *latency, float ns)
{
	const uint64_t count = latency->count;

	if (unlikely(count == EXACT_SAMPLES) && !latency->buckets)
		turn_to_buckets(latency);
	if (latency->buckets) {
		count_in(latency, bucket_of(ns), 1);
	} else {
		if (!count || (count >= FIRST_SAMPLES && is_power_of_two(count)))
			latency->samples =
				g_renew(float, latency->samples, MAX(2 * count, FIRST_SAMPLES));
		latency->samples[count] = ns;
	}
	latency->count++;
	latency->max = MAX(latency->max, ns);
}

void latency_merge(struct latency *sum, const struct latency *term)
{
	if (!term->buckets) {
		for (uint64_t i = 0; i < term->count; i++)
			latency_add(sum, term->samples[i]);
		return;
	}
	if (!sum->buckets)
		turn_to_buckets(sum);
	for (uint32_t i = 0; i < term->buckets; i++)
		count_in(sum, term->first_bucket + i, term->counts[i]);
	sum->count += term->count;
	sum->max = MAX(sum->max, term->max);
}

static int compare(const void *a, const void *b)
{
	return COMPARE(*(const float *)a, *(const float *)b);
}

/* The smallest sample has rank 0. */
static float of_rank(const struct latency *latency, const float *sorted, uint64_t rank)
{
	uint32_t i = 0;

	if (!latency->buckets)
		return sorted[rank];
	for (; i + 1U < latency->buckets && rank >= latency->counts[i]; i++)
		rank -= latency->counts[i];
	return MIN(middle_of(latency->first_bucket + i), latency->max);
}

/* Between two samples it is interpolated. */
static float quantile(const struct latency *latency, const float *sorted, double share)
{
	const double place = share * (double)(latency->count - 1);
	const uint64_t below = (uint64_t)place;
	const float low = of_rank(latency, sorted, below);
	const float high = of_rank(latency, sorted, MIN(below + 1, latency->count - 1));

	return low + (high - low) * (float)(place - (double)below);
}

struct quantiles latency_quantiles(const struct latency *latency)
{
	float sorted[EXACT_SAMPLES];

	if (!latency->count)
		return (struct quantiles){ 0 };
	if (!latency->buckets)
		qsort(memcpy(sorted, latency->samples, latency->count * sizeof(float)),
		      latency->count, sizeof(float), compare);
	return (struct quantiles){ latency->count, quantile(latency, sorted, 0.5),
				   quantile(latency, sorted, 0.99), latency->max };
}

void latency_free(struct latency *latency)
{
	g_free(latency->samples);
}
