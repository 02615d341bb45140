/* SPDX-License-Identifier: BSD-3-Clause */
/* The names of a recording's files. All are for g_free(). */
#ifndef DUMP_NAMES_H
#define DUMP_NAMES_H

#include <stdint.h>

/* %h is the host, and every other field is strftime()'s. */
char *name_expanded(const char *pattern);

/* The number goes before the extension, as in "a_00001.pcapng.zst". */
char *name_numbered(const char *name, uint64_t number);

/* The existing part with the highest number that the pattern could have named at any time, or NULL.
 */
char *name_of_last_part(const char *pattern, uint64_t *number);

#endif
