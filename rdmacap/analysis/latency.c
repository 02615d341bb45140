// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/latency.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define EXACT 1024U
#define FIRST_ROOM 8U

/* A float's exponent and top five bits make 32 buckets an octave, here from 1 ns to 137 s. */
#define BUCKET_SHIFT 18
#define FIRST_BUCKET (127U << 5)
#define BUCKETS (37U << 5)

union number {
	float value;
	uint32_t bits;
};

static void count_in(uint32_t *histogram, uint32_t bits)
{
	uint32_t *bucket = &histogram[MIN((bits >> BUCKET_SHIFT) - FIRST_BUCKET, BUCKETS - 1)];

	*bucket += *bucket < UINT32_MAX;
}

void latency_add(struct latency *latency, uint64_t ns)
{
	const union number sample = { (float)MAX(ns, 1) };
	const uint64_t count = latency->count++;

	latency->max = MAX(latency->max, ns);
	if (count == EXACT) {
		uint32_t *histogram = g_new0(uint32_t, BUCKETS);

		for (uint32_t i = 0; i < EXACT; i++)
			count_in(histogram, latency->cells[i]);
		g_free(latency->cells);
		latency->cells = histogram;
	}
	if (count >= EXACT) {
		count_in(latency->cells, sample.bits);
		return;
	}
	if (!count || (count >= FIRST_ROOM && !(count & (count - 1))))
		latency->cells = g_renew(uint32_t, latency->cells, MAX(2 * count, FIRST_ROOM));
	latency->cells[count] = sample.bits;
}

/* Positive floats sort as their bits do. */
static int by_bits(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static double value_of(uint32_t bits)
{
	return (double)(union number){ .bits = bits }.value;
}

double latency_quantile(const struct latency *latency, double quantile)
{
	const double place = quantile * (double)(latency->count - 1);
	const uint64_t rank = (uint64_t)place;
	uint32_t bucket = 0;
	double value;

	if (latency->count <= EXACT) {
		qsort(latency->cells, latency->count, sizeof(*latency->cells), by_bits);
		value = value_of(latency->cells[rank]);
		value += (place - (double)rank) *
			 (value_of(latency->cells[MIN(rank + 1, latency->count - 1)]) - value);
	} else {
		for (uint64_t seen = latency->cells[0]; seen <= rank && bucket < BUCKETS - 1;)
			seen += latency->cells[++bucket];
		value = value_of((2 * (bucket + FIRST_BUCKET) + 1) << (BUCKET_SHIFT - 1));
	}
	return MIN(value, (double)latency->max);
}
