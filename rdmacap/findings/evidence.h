/* SPDX-License-Identifier: BSD-3-Clause */
/* How much a capture can show. */
#ifndef FINDINGS_EVIDENCE_H
#define FINDINGS_EVIDENCE_H

#include "findings/words.h"

/* What the flows carried, by their PSNs and MSNs, whether or not the capture has it. */
struct estimate {
	uint64_t messages;
	uint64_t bytes;
	double bits_a_second;
};

struct estimate estimate_traffic(const struct snapshot *snapshot);

/* Why it cannot show health, and how to take a better one. */
void list_doubts(GPtrArray *sentences, const struct snapshot *snapshot);

/* Why it may lack packets. */
void list_shortfalls(GPtrArray *sentences, const struct snapshot *snapshot);

/* Those, and all else that qualifies its figures. */
void list_notes(GPtrArray *notes, const struct snapshot *snapshot);

#endif
