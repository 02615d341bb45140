// SPDX-License-Identifier: BSD-3-Clause
#include "capture/drops.h"

#include <stdio.h>

struct drops drops_of(const struct sniffer_stats *stats)
{
	return (struct drops){ { stats->dropped, true },
			       stats->certainty,
			       { stats->port_dropped, !stats->port_uncounted },
			       { stats->link_changes, true } };
}

/* A file may state any number, and a sum must never wrap to 0. */
static void add_known(struct known *sum, struct known term)
{
	sum->known &= term.known;
	if (__builtin_add_overflow(sum->value, term.value, &sum->value))
		sum->value = UINT64_MAX;
}

void drops_add(struct drops *sum, const struct drops *term)
{
	add_known(&sum->ring, term->ring);
	add_known(&sum->port, term->port);
	add_known(&sum->link_changes, term->link_changes);
	if (term->ring.value)
		sum->certainty = MAX(sum->certainty, term->certainty);
}

struct drops_text drops_text(struct drops drops)
{
	const uint64_t count = drops.ring.value;
	struct drops_text words = { "some" };

	if (!count || drops.certainty != SNIFFER_SOME)
		snprintf(words.text, sizeof(words.text), "%s%ju",
			 count && drops.certainty == SNIFFER_AT_MOST ? "at most " : "",
			 (uintmax_t)count);
	return words;
}
