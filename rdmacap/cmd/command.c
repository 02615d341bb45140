// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"

void misuse_option(int result, char **argv)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *name = optopt > 0 && optopt < 128 && strncmp(argv[optind - 1], "--", 2) != 0
				   ? letter
				   : argv[optind - 1];

	misuse(result == ':' ? "%s needs a value" : "%s is not an option here", name);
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
	const uint64_t size = strncasecmp(text, "0x", 2) ? parse_size(text)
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
	return *arguments ? g_strjoinv(" ", (char **)arguments) : NULL;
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

bool live_option(struct live_request *request, int option, const char *value)
{
	if (option == 'i' && request->port)
		misuse("-i takes one name; for several ports, write -i %s+%s", request->port,
		       value);
	if (option == 'i')
		request->port = value;
	else if (option == 's')
		request->snaplen = (uint32_t)number_argument("-s", value, 0, MAX_SNAPLEN);
	else if (option == 'B')
		request->buffer_kib = (uint32_t)number_argument("-B", value, 1, MAX_BUFFER_KIB);
	return option == 'i' || option == 's' || option == 'B';
}
