/* SPDX-License-Identifier: BSD-3-Clause */
/* One interval of top. It is a copy, so that it can be drawn while the analysis goes on. */
#ifndef TOP_SCENE_H
#define TOP_SCENE_H

#include "findings/verdict.h"
#include "render/watch/figures.h"

struct scene_flow {
	struct row row; /* it points only into the scene */
	struct key hosts;
	struct address peer;
	struct figures total;
	struct figures recent; /* in this interval */
};

struct scene_finding {
	const char *subject; /* the same for as long as it is about the same thing */
	const char *text;
	enum severity severity;
	double harm;
	uint64_t flow; /* a row's id, if it has a flow */
	bool has_flow;
	uint64_t time; /* when it appeared or last grew, since 1970 */
};

struct scene_port {
	const char *name;
	struct counter_set counters; /* since the start */
	struct port_figures recent;
	double seconds; /* that `recent` covers; 0 until there have been two samples */
};

struct scene {
	uint64_t time;	  /* since 1970 */
	uint64_t elapsed; /* nanoseconds since the capture began */
	double seconds;	  /* of this interval */
	struct volume total;
	struct volume recent;
	struct drops drops;
	uint64_t recent_drops; /* the ring's */
	uint64_t shed;

	uint32_t flow_count;
	uint32_t port_count;
	struct scene_flow *flows;
	struct scene_port *ports;
	GArray *findings; /* struct scene_finding, the newest first */

	GStringChunk *text;
	GHashTable *owners; /* the copies, by the address of each original */
};

/* This much runs on the capture's thread, so it copies and does no more. */
struct scene *scene_new(const struct snapshot *snapshot, const struct verdict *verdict,
			uint64_t elapsed);

/* Works out what is recent, and keeps the earlier findings. `before` is NULL for the first. */
void scene_follow(struct scene *scene, const struct scene *before);
void scene_free(struct scene *scene);

static inline struct scene_finding *scene_finding(const struct scene *scene, guint index)
{
	return &g_array_index(scene->findings, struct scene_finding, index);
}

#endif
