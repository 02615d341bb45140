// SPDX-License-Identifier: BSD-3-Clause
#include "command.h"

#include <argz.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sniffer.h"

void make_printable(char *text)
{
	for (; *text; text++)
		/* UTF-8 spells the second set of control characters 0xc2 0x80 to 0xc2 0x9f. */
		if ((uint8_t)text[0] == 0xc2 && ((uint8_t)text[1] & 0xe0) == 0x80)
			text[0] = text[1] = '?';
		else if (iscntrl((unsigned char)*text))
			*text = '?';
}

#define SAY(ending)                                                                                \
	char line[2048];                                                                           \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	vsnprintf(line, sizeof(line), format, arguments);                                          \
	va_end(arguments);                                                                         \
	make_printable(line);                                                                      \
	fprintf(stderr, "rdmacap: %s%s\n", line, ending)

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

void misuse_option(int result, char **argv)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *name = optopt > 0 && optopt < 128 && strncmp(argv[optind - 1], "--", 2) != 0
				   ? letter
				   : argv[optind - 1];

	misuse(result == ':' ? "%s needs a value" : "%s is not an option here", name);
}

void *must(void *allocation)
{
	if (!allocation)
		die("out of memory");
	return allocation;
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must(text);
}

uint64_t number_argument(const char *option, const char *text, uint64_t min, uint64_t max)
{
	char *end;
	uint64_t number;

	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || number < min || number > max)
		misuse("%s takes a whole number from %ju to %ju, not \"%s\"", option,
		       (uintmax_t)min, (uintmax_t)max, text);
	return number;
}

uint64_t size_argument(const char *option, const char *text, uint64_t min, uint64_t max)
{
	const uint64_t size = strncasecmp(text, "0x", 2) ? sniffer_parse_size(text)
							 : number_argument(option, text, min, max);

	if (size < min || size > max)
		misuse("%s takes a size from %ju bytes to %juG, such as 512M, not \"%s\"", option,
		       (uintmax_t)min, (uintmax_t)(max >> 30), text);
	return size;
}

uint64_t seconds_argument(const char *option, const char *text)
{
	char *end;
	const double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s") != 0) || !(seconds >= 0.001 && seconds <= 1e9))
		misuse("%s takes a number of seconds, such as 10 or 0.5, not \"%s\"", option, text);
	return (uint64_t)(seconds * 1e9);
}

char *join_arguments(char *const *arguments)
{
	size_t size;
	char *text;

	if (argz_create(arguments, &text, &size))
		must(NULL);
	argz_stringify(text, size, ' ');
	return text;
}

bool wants_colour(FILE *stream)
{
	const char *terminal = getenv("TERM"), *refused = getenv("NO_COLOR");

	return isatty(fileno(stream)) && !(refused && *refused) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

bool asks_for_help(int argc, char **argv)
{
	return argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));
}
