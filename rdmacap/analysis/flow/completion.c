// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/flow/completion.h"

#define MAX_RUN_BYTES (UINT32_C(1) << 30)

/* Answered runs to keep: while the pairing is a guess, and otherwise for READs that are asked
 * again. */
#define GUESS_HISTORY 1024U
#define SHORT_HISTORY 32U

/* A capture of one direction has no answers, so unpaired flows share a budget of runs. */
#define FREE_RUNS 8U
#define UNPAIRED_RUNS (UINT64_C(1) << 19)

/* Nothing answers UC, so its runs wait only for packets that come out of order. */
#define UC_RUNS 4096U

/* Runs that there was no room for. They are complete once the last of them is acknowledged. */
struct overflow {
	int64_t end;
	struct tally tallies[VERB_ACK];
};

uint32_t read_span(const struct flow *flow, uint32_t bytes)
{
	return bytes ? (bytes - 1) / (flow->sequence.mtu ?: MAX_MTU) + 1 : 1;
}

uint32_t longest_read_span(const struct flow *flow, uint32_t bytes)
{
	uint32_t least = MIN_MTU;

	while (least < flow->largest_answered)
		least *= 2;
	return bytes ? (bytes - 1) / (flow->sequence.mtu ?: least) + 1 : 1;
}

static bool is_read(const struct run *run)
{
	return opcodes[run->opcode].verb == VERB_READ;
}

static int64_t end_of(const struct flow *flow, const struct run *run)
{
	return run->psn + (unlikely(is_read(run)) ? read_span(flow, run->bytes) : 1);
}

struct run *completion_run_of(const struct flow *flow, int64_t psn)
{
	const struct pending *pending = &flow->pending;
	const int32_t at = pending_find(pending, psn);
	struct run *run = at < (int32_t)pending->count ? pending_at(pending, at) : NULL;

	if (likely(run && run->psn - run->packets < psn))
		return run;
	run = at > -(int32_t)pending->answered ? pending_at(pending, at - 1) : NULL;
	return run && is_read(run) && psn < run->psn + longest_read_span(flow, run->bytes) ? run
											   : NULL;
}

/* The PSNs after a READ's own looked like a gap, since it was not known how many it takes. */
static void cover_read(struct flow *flow, const struct run *run)
{
	const int64_t end = run->psn + longest_read_span(flow, run->bytes);

	window_cover(&flow->window, run->psn,
		     flow->sequence.mtu ? end : MIN(end, flow->window.next));
}

static void cover_reads(struct flow *flow)
{
	for (int32_t i = 0; flow->verbs & 1U << VERB_READ && i < (int32_t)flow->pending.count; i++)
		if (is_read(pending_at(&flow->pending, i)))
			cover_read(flow, pending_at(&flow->pending, i));
}

void completion_learn_mtu(struct flow *flow, uint32_t mtu)
{
	flow->sequence.mtu = (uint16_t)mtu;
	cover_reads(flow);
}

static void retire(struct flow *flow, struct tally *tallies)
{
	const struct run *run = pending_at(&flow->pending, 0);
	const enum verb verb = opcodes[run->opcode].verb;

	tallies[verb].messages += run->ends_message;
	tallies[verb].bytes += run->bytes;
	if (unlikely(is_read(run))) {
		if (!flow->sequence.mtu)
			cover_read(flow, run);
		flow->replies->due += read_span(flow, run->bytes);
	}
	pending_drop_oldest(&flow->pending);
}

static void complete_oldest(struct flow *flow)
{
	const struct run *run = pending_at(&flow->pending, 0);
	const enum verb verb = opcodes[run->opcode].verb;

	if (run->ends_message || verb != flow->unfinished_verb)
		flow->unfinished_bytes = 0;
	if (!run->ends_message)
		flow->unfinished_bytes += run->bytes;
	flow->unfinished_verb = (uint8_t)verb;
	flow->largest_answered = MAX(flow->largest_answered, run->largest);
	retire(flow, flow->completed);
}

static void take_back_newest(struct flow *flow)
{
	const struct run *run = pending_at(&flow->pending, -1);
	struct tally *tally = &flow->completed[opcodes[run->opcode].verb];

	tally->messages -= run->ends_message;
	tally->bytes -= run->bytes;
	if (is_read(run))
		flow->replies->due -= MIN(flow->replies->due, read_span(flow, run->bytes));
	pending_restore(&flow->pending);
}

static void move_back_to(struct flow *flow, int64_t acknowledged)
{
	struct pending *pending = &flow->pending;

	while (pending->answered && end_of(flow, pending_at(pending, -1)) > acknowledged)
		take_back_newest(flow);
	flow->unfinished_bytes = 0;
	for (int32_t i = -1;
	     i >= -(int32_t)pending->answered && !pending_at(pending, i)->ends_message; i--) {
		const struct run *run = pending_at(pending, i);

		if (i < -1 && opcodes[run->opcode].verb != flow->unfinished_verb)
			break;
		flow->unfinished_verb = (uint8_t)opcodes[run->opcode].verb;
		flow->unfinished_bytes += run->bytes;
	}
}

static void complete_overflow(struct flow *flow)
{
	for (size_t verb = 0; verb < VERB_ACK; verb++) {
		flow->completed[verb].messages += flow->overflow->tallies[verb].messages;
		flow->completed[verb].bytes += flow->overflow->tallies[verb].bytes;
	}
	g_clear_pointer(&flow->overflow, g_free);
}

void completion_move_to(struct flow *flow, int64_t acknowledged)
{
	if (unlikely(acknowledged < flow->acknowledged))
		move_back_to(flow, acknowledged);
	flow->acknowledged = acknowledged;
	if (unlikely(flow->overflow) && acknowledged >= flow->overflow->end)
		complete_overflow(flow);
	while (flow->pending.count && end_of(flow, pending_at(&flow->pending, 0)) <= acknowledged)
		complete_oldest(flow);
}

/* A UC message counts only if all its packets were seen. */
static void complete_oldest_unreliable(struct flow *flow)
{
	const struct run *run = pending_at(&flow->pending, 0);
	const struct opcode *opcode = &opcodes[run->opcode];

	if (opcode->first)
		flow->unfinished_bytes = 0;
	flow->message_whole = opcode->first || (flow->message_whole &&
						run->psn - run->packets + 1 == flow->acknowledged);
	flow->unfinished_bytes += run->bytes;
	if (run->ends_message && flow->message_whole) {
		flow->completed[opcode->verb].messages++;
		flow->completed[opcode->verb].bytes += flow->unfinished_bytes;
	}
	flow->message_whole &= !run->ends_message;
	flow->acknowledged = MAX(flow->acknowledged, run->psn + 1);
	pending_drop_oldest(&flow->pending);
}

static bool is_next_in_order(const struct flow *flow)
{
	const struct run *run = pending_at(&flow->pending, 0);

	return !run->open && run->psn - run->packets < flow->acknowledged;
}

static bool is_out_of_room(struct shared *shared, const struct channel *channel)
{
	const struct pending *pending = &channel->flow->pending;

	if (likely(pending->count < pending->capacity || pending->count < FREE_RUNS))
		return false;
	if (channel->peer)
		return pending->count >= FAR_PSNS;
	if (shared->unpaired_runs + pending->count > UNPAIRED_RUNS)
		return true;
	shared->unpaired_runs += pending->count;
	return false;
}

static void overflow_oldest(struct flow *flow)
{
	if (!flow->overflow)
		flow->overflow = g_new0(struct overflow, 1);
	flow->overflow->end = end_of(flow, pending_at(&flow->pending, 0));
	retire(flow, flow->overflow->tallies);
	flow->pending.answered = 0;
}

static uint32_t history_for(const struct channel *channel)
{
	if (channel->pairing == GUESSED)
		return GUESS_HISTORY;
	return channel->pairing == LIKELY || channel->flow->replies ? SHORT_HISTORY : 0;
}

static struct run *begin_run(struct shared *shared, struct channel *channel,
			     const struct sighting *request, int64_t psn)
{
	struct flow *flow = channel->flow;
	struct run *run;

	if (flow_is_reliable(flow) && is_out_of_room(shared, channel))
		overflow_oldest(flow);
	run = pending_insert(&flow->pending, psn, history_for(channel));
	*run = (struct run){ .frame = request->frame, .opcode = request->opcode };
	if (!request->broken) {
		run->va = request->va;
		run->rkey = request->rkey;
	}
	return run;
}

/* The run that ends just before this PSN and can take one more packet, or NULL. */
static struct run *open_run_before(const struct flow *flow, int64_t psn)
{
	const struct pending *pending = &flow->pending;
	struct run *run = pending_newest(pending);

	if (run && unlikely(run->psn > psn)) {
		const int32_t at = pending_find(pending, psn - 1);

		run = at >= 0 ? pending_at(pending, at) : NULL;
	}
	return run && run->open && run->psn == psn - 1 && run->bytes < MAX_RUN_BYTES &&
			       run->packets < UINT16_MAX
		       ? run
		       : NULL;
}

void completion_expect(struct shared *shared, struct channel *channel,
		       const struct sighting *request, int64_t psn)
{
	const struct opcode *opcode = &opcodes[request->opcode];
	const uint32_t bytes = request_bytes(request);
	struct flow *flow = channel->flow;
	struct run *run = opcode->first ? NULL : open_run_before(flow, psn);

	if (!run)
		run = begin_run(shared, channel, request, psn);
	run->psn = psn;
	run->time = request->time;
	run->epoch = request->epoch;
	run->packets++;
	run->bytes += bytes;
	run->largest = MAX(run->largest, request->payload);
	run->ends_message = opcode->last;
	run->open = !opcode->last && !(request->flags & ASKS_FOR_ACK);
	run->repeated = false;
	flow->sent_bytes += bytes;
	if (unlikely(!flow_is_reliable(flow)))
		while (flow->pending.count &&
		       (flow->pending.count > UC_RUNS || is_next_in_order(flow)))
			complete_oldest_unreliable(flow);
	else if (unlikely(psn < flow->acknowledged))
		completion_move_to(flow, flow->acknowledged);
}

void completion_settle(struct flow *flow)
{
	if (!flow->sequence.mtu)
		cover_reads(flow);
	while (flow->transport == TRANSPORT_UC && flow->pending.count)
		complete_oldest_unreliable(flow);
}
