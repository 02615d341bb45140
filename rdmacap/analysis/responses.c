// SPDX-License-Identifier: BSD-3-Clause
/* What a response completes, how long it took, and what a NAK says of where a packet was lost. */
#include "analysis/flow.h"

static void sample(struct latency *latency, const struct request *request,
		   struct report_clock *clock)
{
	if (request->epoch != clock->epoch) {
		clock->jumps += clock->suspect;
		clock->suspect = false;
	} else if (!request->again && clock->now >= request->time) {
		latency_add(latency, (uint64_t)(clock->now - request->time));
	}
}

static void advance(struct flow *flow, int64_t end, const struct report_clock *clock)
{
	const int64_t expected = flow_expected(flow);

	/* The responder has had requests that the capture has not. */
	if (unlikely(end > expected) && (flow->mtu || flow->top_read <= flow_least_mtu(flow))) {
		holes_add(&flow_trouble(flow)->holes, expected, end);
		flow->top = end - 1;
		flow->top_read = 0;
	}
	if (end <= flow->acknowledged)
		return;
	flow->progress_time = clock->now;
	if (unlikely(flow->trouble)) {
		flow->trouble->fruitless = 0;
		flow->trouble->refused &= end <= flow->trouble->refused_psn;
	}
	flow_acknowledge(flow, end);
}

/* They may come out of order, and so after their READ was taken for complete. */
static void count_read_response(struct flow *flow, struct request *read, int64_t psn,
				struct report_clock *clock)
{
	const uint32_t span =
		read && opcodes[read->opcode].verb == VERB_READ ? flow_span(flow, read->bytes) : 0;

	/* A mirror's second copy. */
	if (psn + 1 == flow->next_answer)
		return;
	if (span && psn < read->psn + span) {
		flow->next_answer = MAX(flow->next_answer, psn + 1);
		if (++read->answers == span)
			sample(&flow->read_latency, read, clock);
	} else if (flow->trouble && psn < flow->acknowledged) {
		holes_fill_next(&flow->trouble->reply_holes, psn);
	}
}

static void take_answer(struct flow *flow, const struct wire_packet *packet, int64_t psn,
			struct report_clock *clock)
{
	struct request *request = pending_last_up_to(&flow->pending, psn);

	if (opcodes[packet->bth->opcode].verb == VERB_READ) {
		flow_learn_mtu(flow, packet);
		count_read_response(flow, request, psn, clock);
	} else if (request && request->psn == psn && opcodes[request->opcode].verb != VERB_READ) {
		sample(&flow->ack_latency, request, clock);
	}
	advance(flow, psn + 1, clock);
}

static void take_nak(struct flow *flow, uint8_t syndrome, int64_t psn,
		     const struct report_clock *clock)
{
	struct trouble *trouble = flow_trouble(flow);

	advance(flow, psn, clock);
	flow_mark(flow, MARK_NAK, psn, clock);
	if (syndrome == (SYNDROME_NAK | NAK_SEQUENCE_ERROR)) {
		const bool unseen = psn > flow->top || holes_has(&trouble->holes, psn) ||
				    holes_has(&trouble->skips, psn);
		const bool disordered = psn >= trouble->late_psn && psn < trouble->overtaken_end;

		trouble->lost_before += unseen;
		/* Past the last one sent, it answers the pass before, and tells nothing new. */
		trouble->lost_beyond +=
			!unseen && !disordered && psn >= flow->first_psn && psn <= flow->previous;
	} else if ((syndrome & SYNDROME_KIND_MASK) != SYNDROME_RNR) {
		return;
	}
	trouble->refused = trouble->unheeded = true;
	trouble->not_ready = (syndrome & SYNDROME_KIND_MASK) == SYNDROME_RNR;
	trouble->refused_psn = psn;
}

/* Returns false for a mirror's second copy. */
static bool count_nak(struct flow *sender, const struct wire_packet *packet, uint8_t syndrome,
		      const struct report_clock *clock)
{
	const struct flow *flow = sender->peer;
	const uint32_t psn = bth_psn(packet->bth);
	const uint64_t nak = (uint64_t)syndrome << 32 | psn;
	struct trouble *trouble = flow_trouble(sender);

	if (nak == trouble->last_nak && sender->responses == trouble->last_nak_number && flow &&
	    flow->answered) {
		trouble->duplicates++;
		return false;
	}
	trouble->last_nak = nak;
	trouble->last_nak_number = sender->responses + 1;
	if ((syndrome & SYNDROME_KIND_MASK) == SYNDROME_RNR) {
		trouble->rnr_naks++;
	} else if ((syndrome & SYNDROME_VALUE_MASK) == NAK_SEQUENCE_ERROR) {
		trouble->sequence_naks++;
	} else if (!trouble->fatal_naks++) {
		const uint32_t before =
			flow ? pending_up_to(&flow->pending, flow_unwrap(flow, psn) - 1) : 0;

		trouble->fatal = (struct fatal){ .syndrome = syndrome,
						 .psn = psn,
						 .packet = clock->packets };
		if (flow && before < flow->pending.count &&
		    !(flow->trouble && holes_has(&flow->trouble->holes, flow_unwrap(flow, psn))))
			trouble->fatal.request = *pending_at(&flow->pending, before);
	}
	return true;
}

void flow_response(struct flow *sender, const struct wire_packet *packet,
		   struct report_clock *clock)
{
	const bool stated = wire_has(packet, FIELD_SYNDROME);
	const uint8_t syndrome =
		stated ? packet->values[FIELD_SYNDROME] & (SYNDROME_KIND_MASK | SYNDROME_VALUE_MASK)
		       : 0;
	struct flow *flow = sender->peer;
	int64_t psn;

	if (unlikely(syndrome & SYNDROME_REFUSES) && !count_nak(sender, packet, syndrome, clock))
		return;
	sender->responses++;
	/* With its AETH cut off, an ACK may be a NAK. */
	if (!flow || !flow->requests || (!stated && opcodes[packet->bth->opcode].verb == VERB_ACK))
		return;
	psn = flow_unwrap(flow, bth_psn(packet->bth));
	if (psn > flow_expected(flow) + FAR_PSNS)
		return;
	if (syndrome & SYNDROME_REFUSES)
		take_nak(flow, syndrome, psn, clock);
	else
		take_answer(flow, packet, psn, clock);
	flow->answered = true;
	flow->last_time = clock->now;
}
