/* SPDX-License-Identifier: BSD-3-Clause */
/* Filters that select one flow's requests and responses. Both are for g_free(). */
#ifndef FINDINGS_FILTERS_H
#define FINDINGS_FILTERS_H

#include "analysis/snapshot.h"

char *capture_filter(const struct row *row);
char *display_filter(const struct row *row);

#endif
