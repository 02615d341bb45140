// SPDX-License-Identifier: BSD-3-Clause
/* Whether a request is new, and if not, why it was sent again. */
#include "analysis/flow.h"

#define PENDING_PAIRED 4096U
#define PENDING_UNPAIRED 64U
#define ATOMIC_BYTES 8U
#define MAX_RUN_BYTES (1U << 30)

/* A mirror's second copy of a packet comes sooner than this, and no timeout does. */
#define SHORTEST_TIMEOUT_NS (250 * (int64_t)NS_PER_US)

/* Just under the usual ACK timeout, 4.096 us * 2^14. Nothing else keeps a requester silent so long.
 */
#define USUAL_TIMEOUT_NS (60 * (int64_t)NS_PER_MS)

static uint32_t read_length(const struct wire_packet *packet)
{
	return opcodes[packet->bth->opcode].verb == VERB_READ && wire_has(packet, FIELD_DMA_LENGTH)
		       ? (uint32_t)packet->values[FIELD_DMA_LENGTH]
		       : 0;
}

static uint32_t bytes_of(const struct wire_packet *packet)
{
	const struct opcode *opcode = &opcodes[packet->bth->opcode];

	return opcode->verb == VERB_ATOMIC ? ATOMIC_BYTES
	       : opcode->payload	   ? packet->payload.length
					   : read_length(packet);
}

static void make_room(struct flow *flow)
{
	if (flow->pending.count < (flow->peer ? PENDING_PAIRED : PENDING_UNPAIRED))
		return;
	flow_trouble(flow)->folded_psn = pending_at(&flow->pending, 0)->psn;
	flow->trouble->has_folded = true;
	flow_retire(flow, flow->trouble->folded);
}

static void remember(struct flow *flow, const struct wire_packet *packet, int64_t psn,
		     const struct report_clock *clock)
{
	const struct opcode *opcode = &opcodes[packet->bth->opcode];
	struct request *request =
		flow->pending.count ? pending_at(&flow->pending, flow->pending.count - 1) : NULL;

	if (!request || !request->open || request->psn != psn - 1 || opcode->first ||
	    request->bytes > MAX_RUN_BYTES) {
		const bool addressed = wire_has(packet, FIELD_RKEY);

		make_room(flow);
		request = pending_insert(&flow->pending, psn);
		*request =
			(struct request){ .packet = clock->packets,
					  .va = addressed ? packet->values[FIELD_VA] : 0,
					  .rkey = addressed ? (uint32_t)packet->values[FIELD_RKEY]
							    : 0,
					  .opcode = packet->bth->opcode };
	}
	request->psn = psn;
	request->time = clock->now;
	request->epoch = clock->epoch;
	request->bytes += bytes_of(packet);
	request->again = false;
	request->ends_message = opcode->last;
	request->open = !opcode->last && !(be32toh(packet->bth->ack_psn) & BTH_ACK_REQUEST);
	flow->sent_bytes += bytes_of(packet);
	flow_mark(flow, MARK_SENT, psn, clock);
	if (!flow_is_reliable(flow))
		flow_retire(flow, flow->completed);
	else if (psn < flow->acknowledged)
		flow_acknowledge(flow, flow->acknowledged);
}

/* Whether some MTU makes the last READ end just before this PSN. */
static bool follows_read(const struct flow *flow, int64_t psn)
{
	for (uint32_t mtu = flow_least_mtu(flow); !flow->mtu && flow->top_read && mtu <= MAX_MTU;
	     mtu *= 2)
		if (psn == flow->top + (flow->top_read - 1) / mtu + 1)
			return true;
	return false;
}

static enum cause find_cause(const struct flow *flow, bool read, int64_t psn, int64_t now)
{
	const struct trouble *trouble = flow->trouble;
	const bool silent = now - flow->last_time >= USUAL_TIMEOUT_NS;

	if (trouble->refused && trouble->not_ready)
		return CAUSE_RNR;
	/* A NAK that is followed by so long a silence was lost or ignored. */
	if (trouble->refused)
		return silent ? CAUSE_TIMEOUT : CAUSE_SEQUENCE;
	if (trouble->unheeded && psn == trouble->refused_psn && !silent)
		return CAUSE_SEQUENCE;
	if (read && flow->peer && flow->peer->responses)
		return CAUSE_READ;
	if (silent)
		return CAUSE_TIMEOUT;
	/* A NAK may have gone unseen, or been taken for another flow's. */
	if (!flow->peer && (flow->ambiguous || psn != flow->first_psn))
		return CAUSE_UNKNOWN;
	return now - flow->progress_time >= SHORTEST_TIMEOUT_NS ? CAUSE_TIMEOUT : CAUSE_UNKNOWN;
}

static void step_back(struct flow *flow, bool read, int64_t psn, int64_t now)
{
	struct trouble *trouble = flow->trouble;
	const int64_t silence = MAX(now - flow->last_time, 0);
	const enum cause cause = find_cause(flow, read, psn, now);
	const bool timed_out =
		cause == CAUSE_TIMEOUT || (cause == CAUSE_READ && silence >= USUAL_TIMEOUT_NS);
	const bool unprompted = !trouble->refused && silence < USUAL_TIMEOUT_NS;
	const bool late = unprompted && holes_has(&trouble->holes, psn);
	const bool late_again = unprompted && silence < SHORTEST_TIMEOUT_NS &&
				psn > trouble->back_to && holes_has(&trouble->skips, psn);

	if (late || late_again) {
		trouble->late_psn = psn;
		trouble->overtaken_end = flow->previous + 1;
	}
	/* It was overtaken while being sent again, for the cause already known. */
	if (late_again && !late)
		return;
	trouble->cause = cause;
	trouble->uncounted = late;
	if (late)
		return;
	trouble->steps[cause]++;
	trouble->timeouts += timed_out;
	trouble->stalled += timed_out || cause == CAUSE_RNR ? silence : 0;
	trouble->fruitless = psn == trouble->back_to ? trouble->fruitless + 1 : 1;
	trouble->back_to = psn;
	if (cause == CAUSE_READ) {
		const bool passed =
			holes_cut(&trouble->reply_holes, psn) ||
			(pending_last_up_to(&flow->pending, psn) && flow->next_answer > psn);

		trouble->answers_lost_before += passed;
		trouble->answers_lost_beyond +=
			!passed && psn < flow->acknowledged && !trouble->answers_lost_before;
	} else if (cause == CAUSE_TIMEOUT) {
		trouble->answers_lost_beyond += trouble->refused || psn < flow->acknowledged;
	}
	holes_cut(&trouble->skips, INT64_MIN);
	holes_add(&trouble->skips, flow->acknowledged, psn);
	trouble->refused = false;
	trouble->unheeded &= psn != trouble->refused_psn;
}

/*
 * A requester may also go back by just one packet, but only a mirror repeats so many. The first two
 * packets have no past to go by, since the capture may have begun between a pair.
 */
static bool is_second_copy(struct flow *flow, int64_t psn, int64_t now)
{
	return psn == flow->previous && !flow->answered &&
	       now - flow->last_time < SHORTEST_TIMEOUT_NS &&
	       4 * flow_trouble(flow)->quick_repeats++ + 2 >= flow->requests;
}

static bool take_old(struct flow *flow, const struct wire_packet *packet, int64_t psn,
		     const struct report_clock *clock)
{
	const bool read = opcodes[packet->bth->opcode].verb == VERB_READ;
	struct trouble *trouble = flow_trouble(flow);
	struct request *request = pending_last_up_to(&flow->pending, psn);

	if (psn <= flow->previous && flow_is_reliable(flow))
		step_back(flow, read, psn, clock->now);
	else if (!trouble->uncounted)
		holes_add(&trouble->skips, flow->previous + 1, psn);
	/* Responses that were in flight at the step back can have left holes since. */
	if (read)
		holes_cut(&trouble->reply_holes, psn);
	if (holes_has(&trouble->holes, psn)) {
		holes_remove(&trouble->holes, psn, psn + flow_span(flow, read_length(packet)));
		trouble->reordered +=
			psn <= flow->previous && (trouble->uncounted || !flow_is_reliable(flow));
		remember(flow, packet, psn, clock);
		return false;
	}
	if (!flow_is_reliable(flow)) {
		trouble->duplicates++;
		return false;
	}
	if (trouble->uncounted) {
		trouble->uncounted = false;
		trouble->reordered -= trouble->reordered > 0;
		trouble->cause = CAUSE_UNKNOWN;
		trouble->steps[CAUSE_UNKNOWN]++;
	}
	if (request && (request->psn == psn || read))
		request->again = true;
	trouble->resent[trouble->cause]++;
	flow_mark(flow, MARK_RESENT, psn, clock);
	return true;
}

/* What lies before the first packet seen was lost, or sent before the capture began. */
static void reach_back(struct flow *flow, int64_t psn)
{
	if (psn >= flow->first_psn)
		return;
	holes_add(&flow_trouble(flow)->holes, psn, flow->first_psn);
	if (flow->acknowledged == flow->first_psn)
		flow->acknowledged = flow->next_answer = psn;
	flow->first_psn = psn;
}

static void begin(struct flow *flow, const struct wire_packet *packet, int64_t now)
{
	flow->first_psn = flow->acknowledged = flow->next_answer = bth_psn(packet->bth);
	flow->top = flow->previous = flow->first_psn - 1;
	flow->first_time = flow->progress_time = now;
	flow->transport = packet->bth->opcode >> TRANSPORT_SHIFT;
	flow->dscp = (int8_t)(packet->ipv4 || packet->ipv6 ? packet->traffic_class >> 2 : -1);
	flow->priority = (int8_t)(packet->lrh	      ? packet->lrh->level_next >> LRH_LEVEL_SHIFT
				  : packet->tag_count ? packet->tags[0] >> VLAN_PRIORITY_SHIFT
						      : -1);
}

bool flow_request(struct flow *flow, const struct wire_packet *packet, struct report_clock *clock)
{
	bool resent = false;
	int64_t psn, expected;

	if (!flow->requests)
		begin(flow, packet, clock->now);
	flow_learn_mtu(flow, packet);
	expected = flow_expected(flow);
	/* A datagram QP's PSNs are spread over all its destinations. */
	psn = flow->transport == TRANSPORT_UD ? expected : flow_unwrap(flow, bth_psn(packet->bth));
	if (unlikely(is_second_copy(flow, psn, clock->now))) {
		flow_trouble(flow)->duplicates++;
		return false;
	}
	if (unlikely(psn < expected)) {
		reach_back(flow, psn);
		resent = take_old(flow, packet, psn, clock);
	} else {
		if (unlikely(psn > expected) && !follows_read(flow, psn)) {
			holes_add(&flow_trouble(flow)->holes, expected, psn);
		}
		if (unlikely(flow->previous < flow->top) && flow->trouble &&
		    !flow->trouble->uncounted)
			holes_add(&flow->trouble->skips, flow->previous + 1, flow->top + 1);
		if (!flow->pending.count)
			flow->progress_time = clock->now;
		flow->top = psn;
		flow->top_read = read_length(packet);
		remember(flow, packet, psn, clock);
	}
	flow->requests++;
	flow->verbs |= (uint8_t)(1U << opcodes[packet->bth->opcode].verb);
	flow->previous = psn;
	flow->last_time = clock->now;
	flow->answered = false;
	return resent;
}
