// SPDX-License-Identifier: BSD-3-Clause
#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define MAX_SIZE (1024 * GIB)

uint64_t read_number(const char *text, const char **rest)
{
	char *end;
	uint64_t number;

	*rest = text;
	if (!isdigit((unsigned char)*text))
		return 0;
	number = strtoull(text, &end, 10);
	*rest = end;
	return number;
}

uint64_t parse_size(const char *text)
{
	static const struct {
		const char *names[3];
		uint64_t bytes;
	} units[] = {
		{ { "", "B", "bytes" }, 1 },
		{ { "K", "KB", "KiB" }, KIB },
		{ { "M", "MB", "MiB" }, MIB },
		{ { "G", "GB", "GiB" }, GIB },
	};
	const char *name;
	const uint64_t number = read_number(text, &name);

	name += strspn(name, " ");
	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++)
		for (size_t i = 0; i < ARRAY_SIZE(units->names); i++)
			if (!strcasecmp(name, units[unit].names[i]) &&
			    number <= MAX_SIZE / units[unit].bytes)
				return number * units[unit].bytes;
	return 0;
}
