/* SPDX-License-Identifier: BSD-3-Clause */
/* The newest runs of PSNs that a flow passed over. */
#ifndef REPORT_HOLES_H
#define REPORT_HOLES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct holes {
	GArray *runs;	    /* in order; NULL until there is one */
	uint64_t forgotten; /* PSNs of older runs */
};

/* `end` is the first PSN after the run, which must overlap no other. It may be empty. */
void holes_add(struct holes *holes, int64_t start, int64_t end);
bool holes_has(const struct holes *holes, int64_t psn);

void holes_remove(struct holes *holes, int64_t start, int64_t end);

/* Removes the first PSN from this one on, if there is one. */
void holes_fill_next(struct holes *holes, int64_t psn);

/* Removes the runs that reach this PSN or lie after it, and returns how many PSNs they had. */
uint64_t holes_cut(struct holes *holes, int64_t psn);

/* How many PSNs before this one are still missing. */
uint64_t holes_before(const struct holes *holes, int64_t end);
void holes_free(struct holes *holes);

#endif
