/* SPDX-License-Identifier: BSD-3-Clause */
/* What top shows, and how each key changes that. */
#ifndef TOP_DISPLAY_H
#define TOP_DISPLAY_H

#include "render/top/table.h"

enum page {
	PAGE_TABLE,
	PAGE_DETAIL,
	PAGE_FINDINGS,
	PAGE_HELP,
};

struct display {
	struct view view;
	enum page page;
	bool paused;
	bool typing; /* into the view's search */

	struct scene *latest; /* NULL until the first interval has passed */
	struct scene *shown;  /* an older one while paused */
	GArray *table;

	uint32_t selected; /* an index into the table */
	uint64_t detailed; /* a row's id */
	uint32_t scrolled; /* lines of a page of text */
	uint32_t page_rows;
};

/* Takes the scene over. It must have followed the latest. */
void display_take(struct display *display, struct scene *scene);

/* Takes a key as ncurses numbers it. Returns false to quit. */
bool display_press(struct display *display, int key);
void display_free(struct display *display);

#endif
