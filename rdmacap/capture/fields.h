/* SPDX-License-Identifier: BSD-3-Clause */
/* Lines of "key: value", which is how our own comments in a recording are written. */
#ifndef CAPTURE_FIELDS_H
#define CAPTURE_FIELDS_H

#include <glib.h>
#include <string.h>

#include "common/record.h"

/* Cuts the next line that has a key out of the text. */
static inline bool next_field(char **rest, char **key, char **value)
{
	while ((*key = strsep(rest, "\n"))) {
		*value = *key;
		strsep(value, ":");
		if (*value) {
			g_strstrip(*value);
			return true;
		}
	}
	return false;
}

static inline struct known field_number(const char *text, uint64_t most)
{
	guint64 value = 0;
	const bool known = text && g_ascii_string_to_unsigned(text, 10, 0, most, &value, NULL);

	return (struct known){ value, known };
}

#endif
