/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Which flow a channel's responses answer. Short of a handshake or the kernel's word, that is
 * inferred: from the UDP source port, then from PSNs and MSNs. While several flows fit, one is
 * guessed, and the guess changes when later packets contradict it. So the sums stay right.
 */
#ifndef ANALYSIS_PAIRING_H
#define ANALYSIS_PAIRING_H

#include "analysis/flow/channel.h"

#define SHELF_SHIFT 13

struct pairings {
	GArray *links;	     /* struct link_flows */
	GHashTable *shelves; /* of the links that have many flows */
};

void pairings_start(struct pairings *pairings);
void pairings_free(struct pairings *pairings);

/* A reliable flow begins; its PSNs have reached another shelf; its connection has ended. */
void pairings_add(struct pairings *pairings, struct channel *channel);
void pairings_reshelve(struct pairings *pairings, struct channel *channel);
void pairings_remove(struct pairings *pairings, struct channel *channel);

void pair_for_certain(struct channel *a, struct channel *b);

/* Before a response is taken, unless its channel's pairing is ALONE or CERTAIN. */
void pairings_weigh_response(struct pairings *pairings, struct channel *channel,
			     const struct sighting *response);

/* Likewise, before a request that goes back. */
void pairings_weigh_step_back(struct pairings *pairings, struct channel *channel,
			      const struct sighting *request);

/* A flow that began after this time, has no peer, and waits for just this response; or NULL. */
struct channel *pairings_find_newcomer(struct pairings *pairings, const struct channel *channel,
				       const struct sighting *response, int64_t since);

/* Tries again with each channel's last response, now that more of the flows are known. */
void pairings_settle(struct pairings *pairings, const GPtrArray *channels);

#endif
