/* SPDX-License-Identifier: BSD-3-Clause */
/* Quantiles in bounded memory: exact up to 1,024 samples, and within 1.6% beyond. */
#ifndef REPORT_LATENCY_H
#define REPORT_LATENCY_H

#include <stdint.h>

struct latency {
	uint64_t count;
	uint64_t max;
	uint32_t *cells; /* the samples as floats' bits, or later a histogram of those */
};

void latency_add(struct latency *latency, uint64_t ns);

/* There must be a sample. */
double latency_quantile(const struct latency *latency, double quantile);

#endif
