// SPDX-License-Identifier: BSD-3-Clause
#include "render/top/lines.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "common/say.h"

#define INDENT 2U

/* Appends as much as fits, and returns the rest. The columns that it took go off `room`. */
static const char *append_fitting(GString *line, const char *text, uint32_t *room)
{
	while (*text) {
		const gunichar letter = g_utf8_get_char_validated(text, -1);
		const bool valid = g_unichar_validate(letter);
		const bool printable =
			is_printable(letter) && (letter < 0x80 || g_get_charset(NULL));
		const int columns = printable ? wcwidth((wchar_t)letter) : 0;

		if ((uint32_t)MAX(columns, 1) > *room)
			break;
		g_string_append_unichar(line, columns > 0 ? letter : '?');
		*room -= (uint32_t)MAX(columns, 1);
		text = valid ? g_utf8_next_char(text) : text + 1;
	}
	return text;
}

void append_cell(GString *line, const char *text, uint32_t columns)
{
	const size_t start = line->len;
	uint32_t room = columns;

	if (*append_fitting(line, text, &room) && columns) {
		room = columns - 1;
		append_fitting(g_string_truncate(line, start), text, &room);
		g_string_append_c(line, '~');
	}
	g_string_append_printf(line, "%*s", (int)room, "");
}

struct lines lines_new(uint32_t width)
{
	return (struct lines){ g_ptr_array_new_with_free_func(g_free), width };
}

void lines_free(struct lines *lines)
{
	g_ptr_array_unref(lines->all);
}

void lines_add(struct lines *lines, enum style style, const char *format, ...)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	g_autofree char *text = NULL;
	struct screen_line *line;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	append_cell(cell, text, lines->width);
	line = g_malloc(sizeof(*line) + cell->len + 1);
	line->style = style;
	g_strlcpy(line->text, g_strchomp(cell->str), cell->len + 1);
	g_ptr_array_add(lines->all, line);
}

void lines_wrap(struct lines *lines, enum style style, const char *text)
{
	g_autoptr(GString) measured = g_string_new(NULL);

	for (uint32_t indent = 0; *text; indent = INDENT) {
		/* Room for the widest letter, so that each line takes something. */
		uint32_t room = MAX(lines->width, INDENT + 2) - indent;
		const char *end = append_fitting(measured, text, &room);

		if (*end)
			end = memrchr(text + 1, ' ', (size_t)(end - text)) ?: end;
		lines_add(lines, style, "%*s%.*s", (int)indent, "", (int)(end - text), text);
		text = end + strspn(end, " ");
	}
}
