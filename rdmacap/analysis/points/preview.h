/* SPDX-License-Identifier: BSD-3-Clause */
/* What the first packets of a file or an interface say about where it belongs. */
#ifndef POINTS_PREVIEW_H
#define POINTS_PREVIEW_H

#include "analysis/analysis.h"

struct preview;

struct preview *preview_new(void);
void preview_free(struct preview *preview);

/* All its packets come before any question. */
void preview_take(struct preview *preview, const struct record *record);

bool preview_has_rdma(const struct preview *preview);

/* Whether much of it lacks the other direction. */
bool preview_is_one_sided(struct preview *preview);

/* Whether each holds the direction that the other lacks, as a TAP's legs do. */
bool previews_complete_each_other(struct preview *a, struct preview *b);

/*
 * Whether it goes on from where an analysis has got to, and does not show the same packets again.
 * `named_alike` says that the files' names look like those of one capture's parts.
 */
bool preview_continues(struct preview *preview, struct analysis *analysis, bool named_alike);

/* The same, but it may also begin with hosts that the analysis has not met. */
bool preview_may_continue(struct preview *preview, struct analysis *analysis);

#endif
