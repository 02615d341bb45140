// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/flow.h"

struct trouble *flow_trouble(struct flow *flow)
{
	if (!flow->trouble)
		flow->trouble = g_new0(struct trouble, 1);
	return flow->trouble;
}

void flow_free(void *pointer)
{
	struct flow *flow = pointer;

	if (flow->trouble) {
		holes_free(&flow->trouble->holes);
		holes_free(&flow->trouble->reply_holes);
		holes_free(&flow->trouble->skips);
	}
	g_free(flow->trouble);
	trace_free(flow->trace);
	g_free(flow->pending.all);
	g_free(flow->ack_latency.cells);
	g_free(flow->read_latency.cells);
	g_free(flow);
}

int64_t flow_expected(const struct flow *flow)
{
	return flow->top + flow_span(flow, flow->top_read);
}

/* Until the MTU was known, a READ's own PSNs could not be told from a gap after it. */
static void measure_reads(struct flow *flow)
{
	for (uint32_t i = 0; i + 1 < flow->pending.count; i++) {
		const struct request *read = pending_at(&flow->pending, i),
				     *next = pending_at(&flow->pending, i + 1);
		const int64_t end = read->psn + flow_span(flow, read->bytes);

		if (opcodes[read->opcode].verb != VERB_READ ||
		    (!flow->mtu && read->bytes > flow_least_mtu(flow)))
			continue;
		if (flow->trouble)
			holes_remove(&flow->trouble->holes, read->psn, end);
		if (opcodes[next->opcode].last && end < next->psn) {
			holes_remove(&flow_trouble(flow)->holes, end, next->psn);
			holes_add(&flow->trouble->holes, end, next->psn);
		}
	}
}

/* Every packet of a message but the last is full, and that one fits. */
void flow_learn_mtu(struct flow *flow, const struct wire_packet *packet)
{
	const uint32_t length = packet->payload.length;

	if (flow->mtu || length < MIN_MTU || length > MAX_MTU)
		return;
	if (!opcodes[packet->bth->opcode].last)
		flow->mtu = (uint16_t)length;
	else if (length > flow_least_mtu(flow))
		flow->least_mtu = (uint16_t)(1U << g_bit_storage(length - 1));
	else
		return;
	measure_reads(flow);
}

void flow_mark(struct flow *flow, enum mark mark, int64_t psn, const struct report_clock *clock)
{
	if (flow->trace)
		trace_add(flow->trace, mark, (struct dot){ clock->now, psn });
}

void flow_retire(struct flow *flow, struct tally *tallies)
{
	const struct request *request = pending_at(&flow->pending, 0);
	struct tally *tally = &tallies[opcodes[request->opcode].verb];

	/* The message before it lost its end. */
	if (opcodes[request->opcode].first)
		flow->partial_bytes = 0;
	flow->partial_bytes += request->bytes;
	if (request->ends_message) {
		tally->messages++;
		tally->bytes += flow->partial_bytes;
		flow->partial_bytes = 0;
	}
	pending_drop_first(&flow->pending);
}

/* Whoever gets too few responses asks again. So if nobody does, it was the capture that missed
 * them. */
static void note_missing_answers(struct flow *flow, const struct request *read, int64_t end)
{
	if (read->answers >= end - read->psn || read->again || flow->ambiguous)
		return;
	holes_add(&flow_trouble(flow)->reply_holes, read->psn + read->answers, end);
}

void flow_acknowledge(struct flow *flow, int64_t end)
{
	struct trouble *trouble = flow->trouble;

	if (unlikely(trouble) && trouble->has_folded && trouble->folded_psn < end) {
		for (size_t verb = 0; verb < VERB_ACK; verb++) {
			flow->completed[verb].messages += trouble->folded[verb].messages;
			flow->completed[verb].bytes += trouble->folded[verb].bytes;
			trouble->folded[verb] = (struct tally){ 0 };
		}
		trouble->has_folded = false;
	}
	while (flow->pending.count) {
		const struct request *request = pending_at(&flow->pending, 0);
		const bool read = opcodes[request->opcode].verb == VERB_READ;
		const int64_t after = request->psn + (read ? flow_span(flow, request->bytes) : 1);

		if (after > end)
			break;
		if (read)
			note_missing_answers(flow, request, after);
		flow_retire(flow, flow->completed);
	}
	flow->acknowledged = MAX(flow->acknowledged, end);
}
