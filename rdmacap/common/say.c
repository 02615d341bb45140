// SPDX-License-Identifier: BSD-3-Clause
#include "common/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Format characters and separators can reorder or break a line as well as controls can. */
bool is_printable(gunichar letter)
{
	return g_unichar_validate(letter) && g_unichar_isprint(letter) &&
	       g_unichar_type(letter) != G_UNICODE_LINE_SEPARATOR &&
	       g_unichar_type(letter) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *make_printable(char *text)
{
	for (char *at = text; *at;)
		if (is_printable(g_utf8_get_char_validated(at, -1)))
			at = g_utf8_next_char(at);
		else
			*at++ = '?';
	return text;
}

void print_printable_line(const char *format, va_list arguments)
{
	g_autofree char *line = g_strdup_vprintf(format, arguments);

	puts(make_printable(line));
}

__attribute__((format(printf, 1, 0))) static void say_line(const char *format, va_list arguments,
							   const char *ending)
{
	g_autofree char *line = g_strdup_vprintf(format, arguments);

	fprintf(stderr, "rdmacap: %s%s\n", make_printable(line), ending);
}

#define SAY(ending)                                                                                \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	say_line(format, arguments, ending);                                                       \
	va_end(arguments)

void complain(const char *format, ...)
{
	SAY("");
}

void die(const char *format, ...)
{
	SAY("");
	exit(EXIT_FAILURE);
}

void misuse(const char *format, ...)
{
	SAY("; see --help");
	exit(EXIT_USAGE);
}

void die_for_memory(void)
{
	fputs("rdmacap: out of memory; choose fewer packets with a filter, or allow more memory\n",
	      stderr);
	_exit(EXIT_FAILURE);
}

static void catch_failure(const char *domain, GLogLevelFlags level, const char *text, void *user)
{
	if (strstr(text, "failed to allocate"))
		die_for_memory();
	g_log_default_handler(domain, level, text, user);
}

void die_when_out_of_memory(void)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
			  catch_failure, NULL);
}
