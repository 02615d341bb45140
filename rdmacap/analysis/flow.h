/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What one host sends to one QP. Its requests are a flow, and its responses answer the flow that
 * runs the other way, its peer. PSNs here count on past the 24 bits of the wire.
 */
#ifndef REPORT_FLOW_H
#define REPORT_FLOW_H

#include "analysis/charts.h"
#include "analysis/clock.h"
#include "analysis/holes.h"
#include "analysis/latency.h"
#include "analysis/pending.h"
#include "analysis/table.h"

/* A PSN further than this from the expected one belongs to a new connection on the same QP. */
#define FAR_PSNS (1 << 20)

enum cause {
	CAUSE_SEQUENCE,
	CAUSE_RNR,
	CAUSE_TIMEOUT,
	CAUSE_READ,
	CAUSE_UNKNOWN,
	CAUSES,
};

struct tally {
	uint64_t messages;
	uint64_t bytes;
};

/* Few flows need any of this. */
struct trouble {
	struct holes holes;	  /* in the requests */
	struct holes reply_holes; /* in READ responses: the right number, at their READ's end */
	struct holes skips;	  /* what was passed over since the last step back */

	bool refused;  /* a NAK has come and no step back yet */
	bool unheeded; /* nor one to its very PSN; the first may have been for an earlier NAK */
	bool not_ready;
	int64_t refused_psn;

	enum cause cause;      /* of the last step back */
	bool uncounted;	       /* it may have been mere reordering */
	int64_t late_psn;      /* the last packet that was overtaken */
	int64_t overtaken_end; /* after those that overtook it */
	int64_t back_to;
	uint32_t fruitless; /* steps back to there with no progress */

	uint64_t steps[CAUSES];
	uint64_t resent[CAUSES];
	uint64_t timeouts;
	int64_t stalled;
	uint64_t lost_before; /* times, on the requester's side of the capture point */
	uint64_t lost_beyond;
	uint64_t answers_lost_before; /* times, on the responder's side */
	uint64_t answers_lost_beyond;
	uint64_t reordered;
	uint64_t duplicates;
	uint64_t quick_repeats; /* of a request, whether taken for duplicates or not */
	uint64_t wrong_icrcs;
	uint64_t cnps;
	uint64_t marks[2]; /* on requests, and on responses */

	/* Those that this direction sent. */
	uint64_t sequence_naks;
	uint64_t rnr_naks;
	uint64_t fatal_naks;
	uint64_t last_nak;
	uint64_t last_nak_number; /* among the responses */
	struct fatal {
		uint8_t syndrome;
		uint32_t psn;
		uint64_t packet;
		struct request request; /* its `packet` is 0 if it was not seen */
	} fatal;

	/* Requests for which `pending` had no more room. */
	struct tally folded[VERB_ACK];
	int64_t folded_psn;
	bool has_folded;
};

struct flow {
	struct key
		key; /* the number is the destination QP, and the detail a datagram's source QP */
	struct flow *peer;
	struct talk *talk;
	struct trouble *trouble; /* NULL until there is some */
	struct trace *trace;	 /* NULL unless there is to be a page */
	uint64_t responses;	 /* that this direction sent */

	uint64_t requests;
	int64_t top; /* the highest PSN of a request */
	int64_t previous;
	int64_t acknowledged; /* the first PSN that is not */
	int64_t last_time;
	int64_t progress_time;
	uint32_t top_read;  /* bytes, if the top one is a READ */
	uint16_t mtu;	    /* or 0 */
	uint16_t least_mtu; /* that the payloads so far fit, or 0 */
	uint16_t pkey;
	uint8_t transport;
	uint8_t verbs;	 /* a bit for each that it has used */
	int8_t dscp;	 /* these two are -1 if there is none */
	int8_t priority; /* or service level */
	bool answered;	 /* since the last request */
	bool superseded; /* by a new connection on its QP */
	bool ambiguous;	 /* a response could have been this one's or another's */
	struct pending pending;
	uint64_t sent_bytes;
	uint64_t partial_bytes; /* acknowledged, of a message that is not complete */
	struct latency ack_latency;
	struct tally completed[VERB_ACK];

	int64_t next_answer; /* after the highest READ response */
	struct latency read_latency;
	int64_t first_psn;
	int64_t first_time;
	struct bucket *bucket; /* where it waits to be paired */
	GList link;
};

/* Returns whether the packet had been sent before. */
bool flow_request(struct flow *flow, const struct wire_packet *packet, struct report_clock *clock);

/* The direction that sent the response need not be paired. */
void flow_response(struct flow *sender, const struct wire_packet *packet,
		   struct report_clock *clock);

/* The PSN that a new request should have. */
int64_t flow_expected(const struct flow *flow);
struct trouble *flow_trouble(struct flow *flow);
void flow_free(void *pointer);

static inline int64_t flow_unwrap(const struct flow *flow, uint32_t psn)
{
	return flow->top + (int32_t)((psn - (uint32_t)flow->top) << 8) / (1 << 8);
}

static inline bool flow_is_reliable(const struct flow *flow)
{
	return flow->transport == TRANSPORT_RC || flow->transport == TRANSPORT_XRC;
}

/* For requests.c and responses.c. */

#define MIN_MTU 256U
#define MAX_MTU 4096U

/* How many PSNs a READ takes; if the MTU is unknown, the least that it can. */
static inline uint32_t flow_span(const struct flow *flow, uint32_t bytes)
{
	return bytes ? (bytes - 1) / (flow->mtu ? flow->mtu : MAX_MTU) + 1 : 1;
}

static inline uint32_t flow_least_mtu(const struct flow *flow)
{
	return flow->mtu ? flow->mtu : MAX(flow->least_mtu, MIN_MTU);
}

void flow_learn_mtu(struct flow *flow, const struct wire_packet *packet);
void flow_mark(struct flow *flow, enum mark mark, int64_t psn, const struct report_clock *clock);

/* Takes the oldest pending request out, and counts it into these tallies if it ends a message. */
void flow_retire(struct flow *flow, struct tally *tallies);

/* Completes what lies before this PSN. */
void flow_acknowledge(struct flow *flow, int64_t end);

#endif
