/* SPDX-License-Identifier: BSD-3-Clause */
/* What a capture counted as lost. */
#ifndef CAPTURE_DROPS_H
#define CAPTURE_DROPS_H

#include "common/record.h"
#include "sniffer.h"

struct drops {
	struct known ring;
	enum sniffer_certainty certainty; /* of that */
	struct known port;
	struct known link_changes;
};

/* Where a sum begins. */
#define NO_DROPS ((struct drops){ { 0, true }, SNIFFER_EXACTLY, { 0, true }, { 0, true } })

struct drops drops_of(const struct sniffer_stats *stats);

/* A sum is known only if all its terms are. */
void drops_add(struct drops *sum, const struct drops *term);

static inline bool drops_any(const struct drops *drops)
{
	return drops->ring.value || drops->port.value || drops->link_changes.value;
}

/* The ring's: "12", "at most 12" or "some". */
struct drops_text {
	char text[32];
};

struct drops_text drops_text(struct drops drops);

#endif
