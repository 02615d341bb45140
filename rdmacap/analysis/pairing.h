/* SPDX-License-Identifier: BSD-3-Clause */
/* Finding a packet's flow, and which two QPs are connected: a packet names only its destination. */
#ifndef REPORT_PAIRING_H
#define REPORT_PAIRING_H

#include "analysis/flow.h"
#include "wire/mad.h"

#define RECENT_FLOWS 256U

struct pairing {
	GPtrArray *flows;	/* all, in order of appearance */
	GHashTable *current;	/* the newest flow of each key */
	GHashTable *buckets;	/* unpaired flows, by hosts and PSN */
	GHashTable *handshakes; /* CM requests, by hosts and ID */
	GHashTable *rejects;
	bool traced;
	struct flow *recent[RECENT_FLOWS]; /* by QP; most packets are found here, with no hashing */
};

struct reject {
	struct key
		key; /* from who rejected; the number is the reason, and the detail the port + 1 */
	uint64_t count;
	uint64_t packet; /* the first */
};

void pairing_start(struct pairing *pairing, bool traced);
void pairing_free(struct pairing *pairing);

/* The flow of a packet that has a BTH. A response pairs it, if only one flow can be meant. */
struct flow *pairing_find(struct pairing *pairing, const struct wire_packet *packet);

/* After a request of an unpaired flow. */
void pairing_offer(struct pairing *pairing, struct flow *flow);

void pairing_take_cm(struct pairing *pairing, const struct wire_packet *packet, const struct cm *cm,
		     uint64_t number);

#endif
