/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source is what an input takes for a point: a stated host and port, or else one interface of one
 * file. Here each is placed, at its first packet: doc/paths.md has the rules.
 */
#ifndef POINTS_SOURCES_H
#define POINTS_SOURCES_H

#include "analysis/points/preview.h"

struct source {
	const struct point *stated; /* the input's */
	const struct part *part;    /* its first */
	struct preview *preview;    /* of its packets that are held back; or NULL */
	uint64_t waiting;	    /* how many those are */
	uint64_t passed;
	uint64_t last_time;
	char *stem;   /* its file's name, without the digits */
	char *series; /* its file's name, without what a rotation added */

	/* Once it is placed. */
	struct analysis *analysis;
	uint32_t analysis_index;
	uint32_t point;
};

struct sources {
	const struct points *stated;
	struct analysis_options options;
	GPtrArray *all; /* by the input's points */
	GPtrArray *placed;
	GPtrArray *previewed;
	GPtrArray *last_parts; /* of the points that state no host */
	GPtrArray *analyses;
	uint32_t points;
};

void sources_start(struct sources *sources, const struct points *stated,
		   struct analysis_options options);
void sources_free(struct sources *sources);

void sources_reach(struct sources *sources, uint32_t index);

static inline struct source *sources_at(struct sources *sources, uint32_t index)
{
	if (unlikely(index >= sources->all->len))
		sources_reach(sources, index);
	return sources->all->pdata[index];
}

void sources_preview(struct sources *sources, struct source *source, const struct record *record);
void sources_forget_previews(struct sources *sources);

/* Every earlier packet of the input must have reached its analysis. */
void sources_place(struct sources *sources, struct source *source, uint64_t time);

/* At the end: those that had no packet. Afterwards there is an analysis. */
void sources_place_empty(struct sources *sources);

#endif
