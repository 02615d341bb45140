/* SPDX-License-Identifier: BSD-3-Clause */
/* The text of each part of top's display. */
#ifndef TOP_PANES_H
#define TOP_PANES_H

#include <stdio.h>

#include "render/top/lines.h"
#include "render/top/table.h"

void pane_ports(struct lines *lines, const struct scene *scene);
void pane_heading(struct lines *lines, const struct view *view);
void pane_entry(struct lines *lines, const struct scene *scene, const struct view *view,
		const struct entry *entry);
void pane_finding(struct lines *lines, const struct scene_finding *finding);
void pane_detail(struct lines *lines, const struct scene *scene, const struct scene_flow *flow);

/* For output that is no terminal: the ports, the worst entries, and the findings that are new. */
void write_scene(const struct scene *scene, const struct view *view, FILE *file);

#endif
