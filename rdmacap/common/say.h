/* SPDX-License-Identifier: BSD-3-Clause */
/* What rdmacap says on standard error, and how any text from outside is made safe to show. */
#ifndef COMMON_SAY_H
#define COMMON_SAY_H

#include <glib.h>
#include <stdbool.h>

#include "base/util.h"

#define EXIT_USAGE 2

/* One line, made printable. */
void complain(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void misuse(const char *format, ...) PRINTF_LIKE(1);

bool is_printable(gunichar letter);

/* Each byte that is no part of a printable UTF-8 character becomes '?'. Returns the text. */
char *make_printable(char *text);

/* On standard output. */
void print_printable_line(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0)));

/* All memory comes from GLib. This makes running out of it an error like any other, not a trap. */
void die_when_out_of_memory(void);
_Noreturn void die_for_memory(void);

#endif
