/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts, times and flows, as a sentence has them. */
#ifndef REPORT_WORDS_H
#define REPORT_WORDS_H

#include "findings/summary.h"

struct words {
	char text[128];
};

struct words words_of(const char *format, ...) PRINTF_LIKE(1);
struct words counted(uint64_t count, const char *noun);
struct words duration_text(double ns);
struct words date_text(uint64_t ns);
struct words flow_name(const struct row *row);

/* Adds a sentence to a list that frees its members. */
void say(GPtrArray *sentences, const char *format, ...) PRINTF_LIKE(2);

#endif
