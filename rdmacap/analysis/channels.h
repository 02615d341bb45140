/* SPDX-License-Identifier: BSD-3-Clause */
/* The second half of the analysis: it takes each sighting to its channel. */
#ifndef ANALYSIS_CHANNELS_H
#define ANALYSIS_CHANNELS_H

#include "analysis/copies.h"
#include "analysis/handshakes.h"
#include "analysis/pairing.h"

struct channels {
	struct shared shared;
	struct copies copies;
	struct pairings pairings;
	GHashTable *handshakes;
	GPtrArray *all; /* in the order in which they began */
	GHashTable *current;

	/* In front of that table, so that the channel of a packet to come can be fetched early. */
	struct channel **recent;
	uint32_t recent_mask;
};

void channels_start(struct channels *channels, bool traced);
void channels_free(struct channels *channels);
void channels_take(struct channels *channels, const struct sighting *sightings, uint32_t count);

/* Takes what is still held back, and completes the pairings. More packets may follow. */
void channels_settle(struct channels *channels);

#endif
