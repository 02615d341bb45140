/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From packets to a snapshot. The intake runs on the caller's thread. The channels can run on a
 * second one, which gets the sightings in their order, so the result is the same.
 */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/snapshot.h"

struct analysis_options {
	bool traced; /* keep each flow's PSNs against time, for the page */
	bool threaded;
};

struct analysis;

struct analysis *analysis_new(struct analysis_options options);
void analysis_free(struct analysis *analysis);

void analysis_take(struct analysis *analysis, const struct record *records, uint32_t count);
uint64_t analysis_packets(const struct analysis *analysis);

/* More packets may follow, once the snapshot has been freed. */
void analysis_snapshot(struct analysis *analysis, const struct coverage *coverage,
		       struct snapshot *snapshot);

#endif
