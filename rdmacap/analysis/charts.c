// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/charts.h"

#include <stdbool.h>

/* A flow gets more room once it has had trouble. */
#define HEALTHY_POINTS 128U
#define TROUBLED_POINTS 1024U

void trace_add(struct trace *trace, enum mark mark, struct dot point)
{
	struct series *series = &trace->series[mark];
	const bool troubled = trace->series[MARK_RESENT].events || trace->series[MARK_NAK].events;
	GArray *points;

	if (series->events++ & ((UINT64_C(1) << series->shift) - 1))
		return;
	if (!series->points)
		series->points = g_array_new(false, false, sizeof(point));
	points = series->points;
	if (points->len >= (troubled ? TROUBLED_POINTS : HEALTHY_POINTS)) {
		for (size_t i = 0; i < points->len / 2; i++)
			g_array_index(points, struct dot, i) =
				g_array_index(points, struct dot, 2 * i);
		g_array_set_size(points, points->len / 2);
		series->shift++;
	}
	g_array_append_val(points, point);
}

void trace_free(struct trace *trace)
{
	for (size_t i = 0; trace && i < MARKS; i++)
		if (trace->series[i].points)
			g_array_unref(trace->series[i].points);
	g_free(trace);
}

static void halve(uint64_t *bins)
{
	for (size_t i = 0; i < TIMELINE_BINS; i++)
		bins[i] = i < TIMELINE_BINS / 2 ? bins[2 * i] + bins[2 * i + 1] : 0;
}

void timeline_reach(struct timeline *timeline, uint64_t time)
{
	for (; time >> timeline->shift >= TIMELINE_BINS; timeline->shift++) {
		halve(timeline->bytes);
		timeline->used = (timeline->used + 1) / 2;
	}
	timeline->used = MAX(timeline->used, (uint32_t)(time >> timeline->shift) + 1);
}
