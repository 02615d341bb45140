/* SPDX-License-Identifier: BSD-3-Clause */
/* The findings, in sentences. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "findings/words.h"

struct verdict {
	GPtrArray *findings; /* worst first */
	GPtrArray *notes;    /* on the capture itself */
	bool healthy;
};

void verdict_make(struct verdict *verdict, const struct summary *summary);
void verdict_free(struct verdict *verdict);

#endif
