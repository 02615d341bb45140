// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/names.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "capture/file/compression.h"

/* How long the field at the start of a pattern is: "%H", or with a flag or a modifier, "%-d". */
static size_t field_length(const char *field)
{
	const size_t length = 1 + strspn(field + 1, "_-^#EO0123456789");

	return length + (field[length] != '\0');
}

static char *expand_field(const char *field, size_t length)
{
	g_autofree char *format = g_strndup(field, length);
	const time_t now = time(NULL);
	char text[NAME_MAX] = "";
	struct tm local;

	if (!strcmp(format, "%h"))
		return g_strdelimit(g_strdup(g_get_host_name()), "/", '_');
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	if (!strftime(text, sizeof(text), format, localtime_r(&now, &local)))
		text[0] = '\0';
#pragma GCC diagnostic pop
	return g_strdup(text);
}

/* In a glob, a time's digits and letters stand for any others. */
static void append(GString *name, const char *text, bool as_glob, bool is_time)
{
	for (const char *c = text; *c; c++)
		if (as_glob && is_time && g_ascii_isalnum(*c))
			g_string_append(name, g_ascii_isdigit(*c) ? "[0-9]" : "*");
		else
			g_string_append_printf(name, as_glob && strchr("\\*?[", *c) ? "\\%c" : "%c",
					       *c);
}

static char *expand(const char *pattern, bool as_glob)
{
	GString *name = g_string_new(NULL);

	for (size_t length; *pattern; pattern += length) {
		g_autofree char *text = NULL;

		length = *pattern == '%' ? field_length(pattern) : strcspn(pattern, "%");
		text = *pattern == '%' ? expand_field(pattern, length) : g_strndup(pattern, length);
		append(name, text, as_glob, *pattern == '%' && pattern[1] != 'h');
	}
	return g_string_free(name, false);
}

char *name_expanded(const char *pattern)
{
	return expand(pattern, false);
}

static int stem_length(const char *name)
{
	const char *base = basename(name);
	const char *end = compression_suffix(base) ?: base + strlen(base);
	const char *dot = memrchr(base, '.', (size_t)(end - base));

	return (int)((dot && dot != base ? dot : end) - name);
}

char *name_numbered(const char *name, uint64_t number)
{
	const int stem = stem_length(name);

	return g_strdup_printf("%.*s_%05ju%s", stem, name, (uintmax_t)number, name + stem);
}

/* 0 unless the name's stem ends in a number, after as many underscores as the pattern's has. */
static uint64_t number_in(const char *name, guint underscores)
{
	g_autofree char *stem = g_strndup(name, (size_t)stem_length(name));
	g_auto(GStrv) pieces = g_strsplit(stem, "_", -1);
	guint64 number = 0;

	if (g_strv_length(pieces) == underscores + 1)
		g_ascii_string_to_unsigned(pieces[underscores], 10, 1, UINT32_MAX, &number, NULL);
	return number;
}

char *name_of_last_part(const char *pattern, uint64_t *number)
{
	g_autofree char *any_time = expand(pattern, true);
	const int stem = stem_length(any_time);
	g_autofree char *parts = g_strdup_printf("%.*s_[0-9][0-9][0-9][0-9][0-9]*%s", stem,
						 any_time, any_time + stem);
	guint underscores = 1;
	char *last = NULL;
	glob_t found;

	*number = 0;
	for (int i = 0; i < stem; i++)
		underscores += any_time[i] == '_';
	if (glob(parts, GLOB_NOSORT, NULL, &found))
		return NULL;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (number_in(found.gl_pathv[i], underscores) > *number) {
			*number = number_in(found.gl_pathv[i], underscores);
			last = found.gl_pathv[i];
		}
	last = g_strdup(last);
	globfree(&found);
	return last;
}
