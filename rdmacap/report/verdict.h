/* SPDX-License-Identifier: BSD-3-Clause */
/* The findings, in sentences. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "report/summary.h"

struct words {
	char text[128];
};

struct words counted(uint64_t count, const char *noun);
struct words duration_text(double ns);
struct words date_text(uint64_t ns);
struct words flow_name(const struct row *row);

/* Adds a sentence to a list that frees its members. */
void say(GPtrArray *sentences, const char *format, ...) PRINTF_LIKE(2);

/* Ways in which the capture is known to lack packets. */
void list_shortfalls(GPtrArray *sentences, const struct summary *summary);

struct verdict {
	GPtrArray *findings; /* worst first */
	GPtrArray *notes;    /* on the capture itself */
	bool healthy;
};

void verdict_make(struct verdict *verdict, const struct summary *summary);
void verdict_free(struct verdict *verdict);

#endif
