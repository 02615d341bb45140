/* SPDX-License-Identifier: BSD-3-Clause */
/* What rdmacap says on standard error. Control characters, which a file's name may hold, become
 * '?'. */
#ifndef COMMON_SAY_H
#define COMMON_SAY_H

#include <glib.h>
#include <stdbool.h>

#include "base/util.h"

#define EXIT_USAGE 2

/* One line. */
void complain(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void misuse(const char *format, ...) PRINTF_LIKE(1);

void make_printable(char *text);

/* The same treatment, for a line of standard output. */
void print_printable_line(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0)));

/* All memory comes from GLib. This makes running out of it an error like any other, not a trap. */
void die_when_out_of_memory(void);
_Noreturn void die_for_memory(void);

#endif
