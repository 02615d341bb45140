/* SPDX-License-Identifier: BSD-3-Clause */
/* All that is unusual about a flow, as plain counters. A flow that is in order has no ledger. */
#ifndef ANALYSIS_LEDGER_H
#define ANALYSIS_LEDGER_H

#include "analysis/sighting.h"

/* Of a round of retransmissions. */
enum cause {
	CAUSE_SEQUENCE_NAK,
	CAUSE_RNR,
	CAUSE_TIMEOUT,
	CAUSE_READ, /* the requester found a READ's or an atomic's response missing */
	CAUSE_UNKNOWN,
	CAUSES,
};

enum count {
	COUNT_RESENT,			       /* packets; one for each cause */
	COUNT_ROUNDS = COUNT_RESENT + CAUSES,  /* likewise */
	COUNT_STALLED = COUNT_ROUNDS + CAUSES, /* nanoseconds; likewise */
	COUNT_SEQUENCE_NAKS = COUNT_STALLED + CAUSES,
	COUNT_RNR_NAKS,
	COUNT_FATAL_NAKS,
	COUNT_LOST_BEFORE, /* the capture point, in the packet's own direction */
	COUNT_LOST_BEYOND,
	COUNT_RESPONSES_LOST_BEFORE,
	COUNT_RESPONSES_LOST_BEYOND,
	COUNT_MISSED,
	COUNT_GAPS,
	COUNT_DUPLICATES,
	COUNT_REORDERED,
	COUNT_CNPS,
	COUNT_MARKS,
	COUNT_WRONG_ICRCS,
	COUNT_WRONG_CHECKSUMS,
	COUNT_BROKEN,
	COUNT_SHORT,		/* packets that are either trimmed or broken */
	COUNT_TRIMMED,		/* how often a NAK or a retransmission showed which */
	COUNT_ACCEPTED_DESPITE, /* flows that had a faulty-looking packet acknowledged */
	COUNTS,
};

/* The first of each is remembered. */
enum incident {
	INCIDENT_LOSS,
	INCIDENT_TIMEOUT,
	INCIDENT_RNR,
	INCIDENT_FATAL_NAK,
	INCIDENT_CONGESTION,
	INCIDENT_REORDERING,
	INCIDENT_WRONG_ICRC,
	INCIDENT_WRONG_CHECKSUM,
	INCIDENT_BROKEN,
	INCIDENT_SHORT,
	INCIDENTS,
};

/* A NAK that ends the connection, and the request that drew it if that was seen. */
struct fatal_nak {
	uint32_t psn;
	uint8_t syndrome;
	uint8_t opcode;
	uint64_t request_frame; /* or 0 */
	uint64_t va;
	uint32_t rkey;
	uint32_t termination; /* on iWARP: the first word of its Terminate message */
	bool is_reset;	      /* on iWARP: a TCP reset came in place of that */
};

/* The retransmissions at the end that made no progress. */
struct standstill {
	uint32_t rounds;
	uint32_t psn;
	uint16_t payload; /* of the packet that does not get through */
	bool full;	  /* that is the connection's MTU */
	enum cause cause;
};

struct ledger {
	uint64_t counts[COUNTS];
	struct moment first[INCIDENTS];
	int64_t longest_rnr;	    /* from a first RNR NAK until that request got through */
	int64_t longest_reordering; /* the silence before a late packet */
	struct fatal_nak fatal;
	struct standstill standstill;
	struct breach breach; /* of the first broken, short and wrongly summed packet */
	struct breach short_breach;
	struct breach checksum_breach;
	bool icrc_swapped;
};

extern const struct ledger empty_ledger;

/* Creates it if need be. */
struct ledger *ledger_of(struct ledger **ledger);
void ledger_add(struct ledger **place, const struct ledger *term);

/* Adds up the counts that there is one of for each cause. */
uint64_t ledger_all_causes(const struct ledger *ledger, enum count first);

#endif
