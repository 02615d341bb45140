/* SPDX-License-Identifier: BSD-3-Clause */
/* Lines of text for a terminal, measured in its columns. */
#ifndef TOP_LINES_H
#define TOP_LINES_H

#include <glib.h>
#include <stdint.h>

#include "base/util.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_WARNING,
	STYLE_ERROR,
	STYLES,
};

struct screen_line {
	enum style style;
	char text[];
};

/* Each is cut to the width, and what the locale cannot print becomes '?'. */
struct lines {
	GPtrArray *all;
	uint32_t width;
};

struct lines lines_new(uint32_t width);
void lines_free(struct lines *lines);
void lines_add(struct lines *lines, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Breaks at spaces, and indents the later lines. */
void lines_wrap(struct lines *lines, enum style style, const char *text);

/* Appends exactly so many columns: padded, or cut and ended with '~'. */
void append_cell(GString *line, const char *text, uint32_t columns);

static inline struct screen_line *lines_at(const struct lines *lines, guint index)
{
	return lines->all->pdata[index];
}

#endif
