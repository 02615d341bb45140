/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A capture may hold every packet twice: from a mirror of two ports, or from two interfaces that
 * the packets cross. Its first packets are held back until they show which links that is true of.
 * On those, every second sighting of a packet is left out.
 */
#ifndef ANALYSIS_COPIES_H
#define ANALYSIS_COPIES_H

#include <glib.h>

#include "analysis/sighting.h"

#define PROBED_SIGHTINGS 8192U

struct copies {
	GArray *held;	     /* struct sighting; NULL once decided */
	GByteArray *doubled; /* by link, for those among the first packets */
	bool later_links_doubled;
	bool any_doubled;
	GHashTable *awaited; /* fingerprints of packets whose copy is still to come */
	uint64_t count;
};

void copies_start(struct copies *copies);
void copies_free(struct copies *copies);

/* Returns what was held, for the caller to take and free. */
GArray *copies_decide(struct copies *copies);

bool copies_is_copy(struct copies *copies, const struct sighting *sighting);

#endif
