/* SPDX-License-Identifier: BSD-3-Clause */
/* A scene's flows: grouped, filtered and sorted. */
#ifndef TOP_TABLE_H
#define TOP_TABLE_H

#include "render/top/scene.h"

enum grouping {
	BY_FLOW,
	BY_PEER,
	BY_PROCESS,
	BY_JOB,
	GROUPINGS,
};

enum order {
	ORDER_WORST,
	ORDER_RATE,
	ORDER_RESENT,
	ORDER_NAKS,
	ORDER_MARKS,
	ORDER_LATENCY,
	ORDERS,
};

extern const char *const grouping_names[GROUPINGS];
extern const char *const order_names[ORDERS];

#define SEARCH_SIZE 64

struct view {
	enum grouping grouping;
	enum order order;
	bool totals;		  /* in place of rates */
	char search[SEARCH_SIZE]; /* a flow passes if its name or owner has this text */

	/* Unless `member_of` is BY_FLOW, only the flows of that group pass. */
	enum grouping member_of;
	struct words group;
};

struct entry {
	const struct scene_flow *flow; /* of a group, its first */
	struct figures total;
	struct figures recent;
};

/* An array of entries, which lasts no longer than the scene. */
GArray *table_make(const struct scene *scene, const struct view *view);

struct words group_name(const struct scene_flow *flow, enum grouping grouping);

static inline const struct figures *entry_shown(const struct entry *entry, const struct view *view)
{
	return view->totals ? &entry->total : &entry->recent;
}

static inline struct entry *table_entry(const GArray *table, guint index)
{
	return &g_array_index(table, struct entry, index);
}

#endif
