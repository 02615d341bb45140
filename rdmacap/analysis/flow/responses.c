// SPDX-License-Identifier: BSD-3-Clause
/* What a response completes, and how long it took. */
#include "analysis/flow/causes.h"
#include "analysis/flow/completion.h"
#include "analysis/flow/packets.h"

#include "analysis/intake/clock.h"

/* Further than this, what lies between two responses is not looked at. */
#define SHORT_SKIP 4096

static void sample(struct shared *shared, struct flow *flow, struct latency *latency,
		   const struct run *run, const struct sighting *response)
{
	const float waited = (float)(response->time - run->time);

	if (unlikely(run->epoch != response->epoch)) {
		shared->time_jumps += epoch_is_suspect(response->epoch) &&
				      shared->jumped_epoch != response->epoch;
		shared->jumped_epoch = response->epoch;
	} else if (likely(!run->repeated && waited >= 0)) {
		latency_add(latency, waited);
		smooth_round_trip(&flow->round_trip, waited);
	}
}

static bool is_plausible(const struct flow *flow, int64_t psn)
{
	return psn < flow->window.next + FAR_PSNS && psn > flow->acknowledged - FAR_PSNS;
}

/* Those so far went to another flow, or to none, so nothing is known to be missing. */
static void take_replies_as_seen(struct flow *flow)
{
	struct replies *replies = flow->replies;
	const struct run *run = flow->pending.count ? pending_at(&flow->pending, 0) : NULL;

	window_free(&replies->window);
	replies->window = (struct window){ flow->acknowledged, NULL };
	replies->seen = replies->due +
			(uint64_t)MAX(flow->acknowledged - (run ? run->psn : flow->window.next), 0);
}

void follow_answers(struct channel *channel)
{
	struct flow *flow = channel->flow;
	int64_t level;

	if (!flow || !flow_is_reliable(flow))
		return;
	level = flow_is_answered(channel) && channel->peer->answers.steps
			? flow_psn(flow, channel->peer->answers.level)
			: flow->first;
	level = level < flow->window.next + FAR_PSNS ? MAX(level, flow->first) : flow->first;
	completion_move_to(flow, level);
	if (flow->replies)
		take_replies_as_seen(flow);
}

/* Returns whether that response had been seen before. PSNs that need none leave no gap. */
static bool take_reply(struct shared *shared, struct flow *flow, int64_t psn,
		       const struct sighting *response)
{
	const struct opcode *opcode = &opcodes[response->opcode];
	struct window *window = &flow->replies->window;
	enum fact fact;

	while (window->next < psn && psn - window->next < SHORT_SKIP) {
		const struct run *run = completion_run_of(flow, window->next);

		if (!run || opcodes[run->opcode].verb >= VERB_READ)
			break;
		window->next = MIN(run->psn + 1, psn);
	}
	if (unlikely(psn > window->next) && flow->replies->seen)
		remark_on(shared->remarks, response,
			  (struct remark){ REMARK_GAP, .amount = psn - window->next });
	fact = window_take(window, psn, psn + 1, flow->acknowledged);
	if (unlikely(fact != FACT_NEW))
		remark_on(
			shared->remarks, response,
			(struct remark){ REMARK_RESPONSE_AGAIN, .passed = fact == FACT_REPEATED });
	if (opcode->verb == VERB_READ && fact != FACT_REPEATED && psn >= flow->first) {
		flow->replies->seen++;
		flow->replies->unasked += !opcode->first && window_lacks(&flow->window, psn);
	}
	return fact != FACT_NEW;
}

static void take_read_response(struct shared *shared, struct flow *flow, struct commands *commands,
			       const struct sighting *response, int64_t psn)
{
	const struct opcode *opcode = &opcodes[response->opcode];
	struct run *run;

	if (unlikely(!flow->sequence.mtu) && !opcode->last && !response->broken)
		completion_learn_mtu(flow, response->payload);
	if (!flow->sequence.mtu)
		flow->largest_answered =
			(uint16_t)MIN(MAX(flow->largest_answered, response->payload), MAX_MTU);
	run = opcode->last ? completion_run_of(flow, psn) : NULL;
	if (!run || opcodes[run->opcode].verb != VERB_READ || psn < flow->acknowledged)
		return;
	sample(shared, flow, &flow->replies->latency, run, response);
	if (unlikely(commands))
		commands_transfer(commands, TRANSFER_READ_ENDS, run->rkey, response->time);
}

static void take_answer(struct shared *shared, const struct channel *channel, struct flow *flow,
			const struct sighting *response, int64_t psn)
{
	const enum verb verb = opcodes[response->opcode].verb;
	bool stale = psn < flow->acknowledged;

	if (unlikely(verb != VERB_ACK)) {
		flow_expect_replies(flow);
		if (verb == VERB_READ)
			take_read_response(shared, flow,
					   channel->flow ? channel->flow->commands : NULL, response,
					   psn);
		stale = take_reply(shared, flow, psn, response);
	}
	if (verb != VERB_READ && psn >= flow->acknowledged) {
		const struct run *run = completion_run_of(flow, psn);

		if (likely(run && run->psn == psn && !run->open &&
			   opcodes[run->opcode].verb != VERB_READ))
			sample(shared, flow, &flow->latency, run, response);
	}
	if (unlikely(stale) && flow->recovery)
		causes_take_stale(flow, response, psn);
}

static struct fatal_nak describe_fatal(const struct flow *flow, const struct sighting *nak)
{
	const struct run *run = flow ? completion_run_of(flow, flow_psn(flow, nak->psn)) : NULL;

	if (!run)
		return (struct fatal_nak){ .psn = nak->psn, .syndrome = nak->syndrome };
	return (struct fatal_nak){ nak->psn,   nak->syndrome, run->opcode,
				   run->frame, run->va,	      .rkey = run->rkey };
}

/* The same NAK again, with no request in between to draw it. */
static bool is_copy(struct answers *answers, const struct flow *flow, const struct sighting *nak)
{
	const uint64_t identity = (uint64_t)nak->syndrome << 32 | nak->psn;
	struct naks *naks = answers->naks = answers->naks ?: g_new0(struct naks, 1);
	const bool same = flow && naks->newest == identity &&
			  naks->requests_then == flow->requests &&
			  nak->time - answers->time < SHORTEST_TIMEOUT_NS;

	naks->newest = identity;
	naks->requests_then = flow ? flow->requests : 0;
	return same;
}

static void count_nak(struct answers *answers, const struct flow *flow, const struct sighting *nak)
{
	struct ledger *ledger = ledger_of(&answers->ledger);
	const bool rnr = (nak->syndrome & SYNDROME_KIND_MASK) == SYNDROME_RNR;

	if (rnr || (nak->syndrome & SYNDROME_VALUE_MASK) == NAK_SEQUENCE_ERROR) {
		ledger->counts[rnr ? COUNT_RNR_NAKS : COUNT_SEQUENCE_NAKS]++;
		keep_first(&ledger->first[rnr ? INCIDENT_RNR : INCIDENT_LOSS], moment_of(nak));
		naks_add(answers->naks, (struct nak){ nak->time, nak->frame, nak->psn,
						      rnr ? CAUSE_RNR : CAUSE_SEQUENCE_NAK });
	} else if (!ledger->counts[COUNT_FATAL_NAKS]++) {
		ledger->first[INCIDENT_FATAL_NAK] = moment_of(nak);
		ledger->fatal = describe_fatal(flow, nak);
	}
}

static void follow_msn(struct answers *answers, const struct sighting *response)
{
	const int64_t rise = psn_near(answers->msn, response->msn) - answers->msn;

	if (answers->has_msn && rise <= 0)
		return;
	if (answers->has_msn && rise < FAR_PSNS)
		answers->messages += (uint64_t)rise;
	answers->has_msn = true;
	answers->msn = response->msn;
}

/* A NAK acknowledges all before its PSN. */
static void raise_level(struct answers *answers, const struct sighting *response)
{
	const uint32_t level = (response->psn + !is_nak(response)) & MASK_24;

	if (answers->steps && psn_near(answers->level, level) <= answers->level)
		return;
	if (answers->steps)
		answers->psns += (level - answers->level) & MASK_24;
	answers->level = level;
	answers->progress_time = response->time;
	if (answers->steps < UINT8_MAX)
		answers->steps++;
}

static void record_answer(struct shared *shared, struct answers *answers,
			  const struct sighting *response)
{
	if (unlikely(!answers->count++)) {
		answers->framing = response->framing;
		answers->port = response->port;
	}
	answers->time = response->time;
	answers->psn = response->psn;
	answers->opcode = response->opcode;
	answers->icrc_checked |= !!(response->flags & ICRC_CHECKED);
	if (unlikely(response->flags & UNUSUAL_FLAGS || response->broken))
		enter_defects(shared, &answers->ledger, response);
}

void take_response(struct shared *shared, struct channel *channel, const struct sighting *response)
{
	const bool connected = channel->key.source_qp == CONNECTED;
	struct flow *flow = connected && channel->peer ? channel->peer->flow : NULL;
	struct answers *answers = &channel->answers;
	const int64_t psn = flow ? flow_psn(flow, response->psn) : 0;

	if (unlikely(is_nak(response))) {
		if (is_copy(answers, flow, response)) {
			ledger_of(&answers->ledger)->counts[COUNT_DUPLICATES]++;
			remark_on(shared->remarks, response,
				  (struct remark){ .kind = REMARK_COPY });
			return;
		}
		count_nak(answers, flow, response);
		if (unlikely(shared->remarks))
			remark_on(
				shared->remarks, response,
				(struct remark){
					REMARK_NAK,
					.other_frame = describe_fatal(flow, response).request_frame,
					response->syndrome, .answered = flow && psn >= flow->first,
					flow && !window_lacks(&flow->window, psn) });
	}
	record_answer(shared, answers, response);
	if (shared->tracked)
		track_take(&answers->track, &shared->track_room, response);
	/* With its AETH cut off, an ACK may be a NAK. */
	if (unlikely(response->flags & HEADERS_CUT && opcodes[response->opcode].verb == VERB_ACK) ||
	    !connected || (flow && unlikely(!flow_is_reliable(flow) || !is_plausible(flow, psn))))
		return;
	raise_level(answers, response);
	if (opcodes[response->opcode].fields & HAS(MSN))
		follow_msn(answers, response);
	if (!flow)
		return;
	if (likely(!is_nak(response))) {
		take_answer(shared, channel, flow, response, psn);
	} else {
		causes_take_nak(flow, response, psn);
		flow_trace(flow, MARK_NAK, psn, response);
	}
	if (likely(psn + !is_nak(response) > flow->acknowledged))
		completion_move_to(flow, psn + !is_nak(response));
	if (unlikely(shared->has_commands) && flow->commands)
		commands_acknowledge(flow->commands, flow->acknowledged, response->time);
}
