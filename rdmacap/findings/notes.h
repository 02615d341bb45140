/* SPDX-License-Identifier: BSD-3-Clause */
/* Sentences about the capture itself, and not the network. */
#ifndef REPORT_NOTES_H
#define REPORT_NOTES_H

#include "findings/summary.h"

/* Ways in which the capture is known to lack packets. */
void list_shortfalls(GPtrArray *sentences, const struct summary *summary);

/* Those, and whatever else bears on how far the findings can be trusted. */
void list_notes(GPtrArray *notes, const struct summary *summary);

#endif
