// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/pairing.h"

#include <stdlib.h>

#include "analysis/flow/causes.h"
#include "analysis/flow/completion.h"
#include "analysis/flow/packets.h"

/* Up to this many flows of a link lie on one shelf. More are shelved by their newest PSN. */
#define FEW_FLOWS 256U
#define SHELVES (UINT32_C(1) << (24 - SHELF_SHIFT))

/* Among more flows than this, one response settles nothing. */
#define MAX_LOOKS 1024U

/* How far from a flow's PSNs a response may lie in a capture that misses packets. */
#define NEAR_PSNS 4096
#define NEAR_PSNS_ON_ONE_PORT (INT64_C(1) << 18)

#define EAGER_RESPONSES 64U
#define MAX_RUNS_COUNTED 64
#define VOTES_NEEDED 3U
#define SETTLING_PASSES 8
#define MOST_SHARING_A_PORT 4U

/* With the PSNs at which it can matter, so that most flows are passed over without being read. */
struct shelved {
	struct channel *channel;
	uint32_t from;
	uint32_t span;
};

struct link_flows {
	GArray *few; /* NULL before the first, and once there are many */
	uint32_t count;
	uint32_t looked_until; /* where the next search of a long shelf begins */
	bool has_pairs;
};

enum port_fit {
	PORTS_DIFFER,
	PORTS_EQUAL,
	PORTS_FOLLOW_QPS,
};

enum psn_fit {
	FITS_NOT,
	FITS_REMOTELY, /* only their common port makes it possible */
	FITS_NEARLY,
	FITS_SENT,    /* the flow has sent that PSN */
	FITS_EXACTLY, /* and could expect an answer there */
	FITS_WITH_MSN,
	PSN_FITS,
};

struct neighbours {
	uint32_t count;
	bool complete;
	struct channel *all[MAX_LOOKS];
};

static void free_shelf(void *shelf)
{
	g_array_unref(shelf);
}

void pairings_start(struct pairings *pairings)
{
	*pairings = (struct pairings){ g_array_new(false, true, sizeof(struct link_flows)),
				       g_hash_table_new_full(NULL, NULL, NULL, free_shelf) };
}

void pairings_free(struct pairings *pairings)
{
	for (guint i = 0; i < pairings->links->len; i++)
		g_clear_pointer(&g_array_index(pairings->links, struct link_flows, i).few,
				free_shelf);
	g_array_unref(pairings->links);
	g_hash_table_unref(pairings->shelves);
}

static struct link_flows *flows_of(const struct pairings *pairings, uint32_t link)
{
	if (link_index(link) >= pairings->links->len)
		g_array_set_size(pairings->links, link_index(link) + 1);
	return &g_array_index(pairings->links, struct link_flows, link_index(link));
}

static void *shelf_key(uint32_t link, int64_t psn)
{
	const size_t key =
		(size_t)link_index(link) * SHELVES + (((uint32_t)psn & MASK_24) >> SHELF_SHIFT);

	return GSIZE_TO_POINTER(key); /* NOLINT(performance-no-int-to-ptr) */
}

static GArray *new_shelf(void)
{
	return g_array_new(false, false, sizeof(struct shelved));
}

static void unshelve(struct flow *flow)
{
	GArray *shelf = g_steal_pointer(&flow->shelf);

	g_array_remove_index_fast(shelf, flow->shelf_index);
	if (flow->shelf_index < shelf->len)
		g_array_index(shelf, struct shelved, flow->shelf_index).channel->flow->shelf_index =
			flow->shelf_index;
}

static void shelve(struct pairings *pairings, struct channel *channel)
{
	struct flow *flow = channel->flow;
	void *key = shelf_key(channel->key.link, flow->window.next);
	GArray *shelf = flows_of(pairings, channel->key.link)->few
				?: g_hash_table_lookup(pairings->shelves, key);
	const int64_t from = MAX(flow->first, flow->window.next - FAR_PSNS) - NEAR_PSNS_ON_ONE_PORT;
	const int64_t until = flow->window.next + (1 << SHELF_SHIFT) + NEAR_PSNS_ON_ONE_PORT;
	const struct shelved shelved = { channel, (uint32_t)from & MASK_24,
					 (uint32_t)(until - from) };

	if (!shelf)
		g_hash_table_insert(pairings->shelves, key, shelf = new_shelf());
	flow->shelf = shelf;
	flow->shelf_index = shelf->len;
	g_array_append_val(shelf, shelved);
}

void pairings_reshelve(struct pairings *pairings, struct channel *channel)
{
	if (!channel->flow->shelf)
		return;
	unshelve(channel->flow);
	shelve(pairings, channel);
}

void pairings_remove(struct pairings *pairings, struct channel *channel)
{
	if (channel->flow && channel->flow->shelf) {
		unshelve(channel->flow);
		flows_of(pairings, channel->key.link)->count--;
	}
}

static void gather_shelf(struct neighbours *near, const GArray *shelf, int64_t psn, uint32_t from)
{
	const uint32_t count = shelf ? MIN(shelf->len, MAX_LOOKS - near->count) : 0;

	near->complete &= !shelf || count == shelf->len;
	for (uint32_t i = 0; i < count; i++) {
		const struct shelved *one = &g_array_index(
			shelf, struct shelved, count == shelf->len ? i : (from + i) % shelf->len);

		if ((((uint32_t)psn - one->from) & MASK_24) < one->span)
			near->all[near->count++] = one->channel;
	}
}

/* The flows of a link that may be near a PSN. */
static void gather(const struct pairings *pairings, uint32_t link, int64_t psn,
		   struct neighbours *near)
{
	static const int64_t offsets[] = { 0, 1 << SHELF_SHIFT, -(1 << SHELF_SHIFT) };
	const struct link_flows *flows = flows_of(pairings, link);

	near->count = 0;
	near->complete = true;
	gather_shelf(near, flows->few, psn, 0);
	for (size_t i = 0; !flows->few && flows->count && i < ARRAY_SIZE(offsets); i++)
		gather_shelf(
			near,
			g_hash_table_lookup(pairings->shelves, shelf_key(link, psn + offsets[i])),
			psn, flows->looked_until);
}

static void set_pairing(struct channel *channel, enum pairing pairing)
{
	channel->pairing = channel->peer->pairing = (uint8_t)pairing;
	channel->votes = channel->peer->votes = 0;
}

/* As mlx5 and rxe choose it, through a flow label of 20 bits. */
static uint16_t port_for(uint32_t qp, uint32_t other_qp)
{
	uint64_t label = (uint64_t)qp * other_qp;

	label ^= label >> 20;
	label ^= label >> 40;
	label &= 0xfffff;
	return (uint16_t)(0xc000 | ((label & 0x3fff) ^ label >> 14));
}

static enum port_fit fit_ports(const struct channel *responses, uint16_t port,
			       const struct channel *requests)
{
	if (port != requests->flow->port)
		return PORTS_DIFFER;
	return port == port_for(responses->key.qp, requests->key.qp) ? PORTS_FOLLOW_QPS
								     : PORTS_EQUAL;
}

/* How well the ports bear out the peer that a flow has. */
static enum port_fit ports_with_peer(const struct channel *channel)
{
	const struct channel *peer = channel->peer;
	const uint16_t port =
		peer->answers.count || !peer->flow ? peer->answers.port : peer->flow->port;

	return port == channel->flow->port ? PORTS_EQUAL : PORTS_DIFFER;
}

/* The capture may have begun among flows that ran in step, and paired one before it knew this one.
 */
static void doubt_neighbours(const struct pairings *pairings, const struct channel *channel)
{
	const int64_t psn = channel->flow->first;
	struct neighbours near;

	gather(pairings, channel->key.link, psn, &near);
	for (uint32_t i = 0; i < near.count; i++) {
		struct channel *other = near.all[i];

		if (other->pairing >= LIKELY && other->pairing < CERTAIN &&
		    llabs(psn_near(psn, (uint32_t)other->flow->window.next) - psn) < NEAR_PSNS &&
		    (other->flow->port == channel->flow->port ||
		     ports_with_peer(other) == PORTS_DIFFER))
			set_pairing(other, psn ? GUESSED : LIKELY);
	}
}

void pairings_add(struct pairings *pairings, struct channel *channel)
{
	struct link_flows *flows = flows_of(pairings, channel->key.link);

	if (flows->has_pairs && channel->pairing != CERTAIN)
		doubt_neighbours(pairings, channel);
	if (!flows->count++ && !flows->few)
		flows->few = new_shelf();
	if (flows->few && flows->count > FEW_FLOWS) {
		g_autoptr(GArray) all = g_steal_pointer(&flows->few);

		for (guint i = 0; i < all->len; i++)
			shelve(pairings, g_array_index(all, struct shelved, i).channel);
	}
	shelve(pairings, channel);
}

static void join(struct channel *a, struct channel *b)
{
	if (a && b) {
		a->peer = b;
		b->peer = a;
		set_pairing(a, GUESSED);
	} else if (a || b) {
		(a ?: b)->peer = NULL;
		(a ?: b)->pairing = UNPAIRED;
	}
}

/* Their former peers get each other. */
static void swap_to(struct channel *responses, struct channel *requests)
{
	struct channel *const all[] = { responses, requests, responses->peer, requests->peer };

	if (responses->peer == requests)
		return;
	join(all[2], all[3]);
	join(responses, requests);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i])
			follow_answers(all[i]);
}

void pair_for_certain(struct channel *a, struct channel *b)
{
	swap_to(a, b);
	set_pairing(a, CERTAIN);
}

/* Whether the flow has ended as many messages since the last response as the MSN has risen. */
static bool agrees_with_msn(const struct answers *answers, const struct flow *flow,
			    const struct sighting *response, int64_t psn)
{
	const struct pending *pending = &flow->pending;
	const int64_t from = answers->steps ? flow_psn(flow, answers->level) : flow->first;
	const uint32_t rise = (response->msn - answers->msn) & MASK_24;
	int32_t at = pending_find(pending, from);
	uint32_t ended = 0;

	/* Where there is nothing to compare, nothing disagrees. */
	if (!rise || (!answers->has_msn && flow->first) || flow->window.gaps ||
	    (from > flow->first && at == -(int32_t)pending->answered))
		return true;
	for (int looked = 0; at < (int32_t)pending->count && pending_at(pending, at)->psn <= psn;
	     at++) {
		if (++looked > MAX_RUNS_COUNTED)
			return true;
		ended += pending_at(pending, at)->ends_message;
	}
	return ended == rise;
}

static enum psn_fit fit_psn(const struct channel *responses, const struct sighting *response,
			    const struct flow *flow, enum port_fit ports)
{
	const int64_t psn = flow_psn(flow, response->psn);
	const int64_t near = ports == PORTS_DIFFER ? NEAR_PSNS : NEAR_PSNS_ON_ONE_PORT;
	const enum verb verb = opcodes[response->opcode].verb;
	const struct run *run;

	if (flow->transport != transport_of(response->opcode) || psn < flow->first - near ||
	    psn >= flow->window.next + near)
		return FITS_NOT;
	if (psn < flow->first - NEAR_PSNS || psn >= flow->window.next + NEAR_PSNS)
		return FITS_REMOTELY;
	run = completion_run_of(flow, psn);
	if (!run)
		return psn < flow->first || psn >= flow->window.next  ? FITS_NEARLY
		       : is_nak(response) || psn < flow->acknowledged ? FITS_WITH_MSN
								      : FITS_SENT;
	if (is_nak(response))
		return FITS_WITH_MSN;
	if (verb != VERB_ACK)
		return opcodes[run->opcode].verb >= VERB_READ ? FITS_WITH_MSN : FITS_NEARLY;
	if (run->psn != psn || run->open)
		return FITS_SENT;
	return agrees_with_msn(&responses->answers, flow, response, psn) ? FITS_WITH_MSN
									 : FITS_EXACTLY;
}

static bool can_be_taken(const struct channel *requests, enum port_fit ports, enum psn_fit fit,
			 bool displaced)
{
	if (!requests->peer)
		return true;
	if (requests->pairing == CERTAIN || ports < ports_with_peer(requests))
		return false;
	if (ports > ports_with_peer(requests))
		return true;
	return requests->pairing == GUESSED
		       ? fit >= FITS_SENT
		       : displaced && requests->pairing == LIKELY && fit >= FITS_EXACTLY;
}

struct choice {
	struct channel *best;
	int score;
	int runner_up;
	int nearby;  /* the best of all the others, even those that are taken */
	bool unsure; /* some of the flows have gaps, so what they seem not to have sent, they may
			have */
	bool complete;
};

static int preference(const struct channel *responses, const struct channel *requests)
{
	return requests == responses->peer ? 2 : !requests->peer;
}

/* Where many flows have one port, it follows some pair of their QP numbers by chance. */
static enum port_fit best_port_fit(const struct neighbours *near, uint16_t port)
{
	uint32_t sharing = 0;

	for (uint32_t i = 0; i < near->count && sharing <= MOST_SHARING_A_PORT; i++)
		sharing += near->all[i]->flow->port == port;
	return sharing > MOST_SHARING_A_PORT ? PORTS_EQUAL : PORTS_FOLLOW_QPS;
}

static struct choice choose(const struct pairings *pairings, const struct channel *channel,
			    const struct sighting *response, bool displaced)
{
	struct choice choice = { 0 };
	enum port_fit at_best;
	struct neighbours near;

	gather(pairings, link_reversed(channel->key.link), response->psn, &near);
	choice.complete = near.complete;
	at_best = best_port_fit(&near, response->port);
	for (uint32_t i = 0; i < near.count; i++) {
		struct channel *other = near.all[i];
		const enum port_fit ports = MIN(fit_ports(channel, response->port, other), at_best);
		const enum psn_fit fit = other == channel
						 ? FITS_NOT
						 : fit_psn(channel, response, other->flow, ports);
		const int score = fit ? (int)ports * PSN_FITS + (int)fit : 0;

		if (!score ||
		    (other != channel->peer && !can_be_taken(other, ports, fit, displaced))) {
			choice.nearby = MAX(choice.nearby, score);
			continue;
		}
		choice.unsure |= other->flow->window.gaps != NULL;
		choice.runner_up = MAX(choice.runner_up, MIN(score, choice.score));
		if (score > choice.score ||
		    (score == choice.score &&
		     preference(channel, other) > preference(channel, choice.best)))
			choice.best = other;
		choice.score = MAX(choice.score, score);
		other->flow->had_rivals |= score == choice.runner_up;
	}
	choice.nearby = MAX(choice.nearby, choice.runner_up);
	return choice;
}

/* Whether two scores differ only in how the PSNs fit. */
static bool are_rivals(int score, int other)
{
	const bool outclassed = other % PSN_FITS == FITS_REMOTELY && score % PSN_FITS >= FITS_SENT;

	return other && other / PSN_FITS >= score / PSN_FITS && !outclassed;
}

static void confirm(struct channel *channel, const struct choice *choice)
{
	const bool contested = are_rivals(choice->score, choice->runner_up);

	if (choice->score == choice->runner_up ||
	    (contested && choice->score % PSN_FITS < FITS_SENT))
		return;
	if (choice->score / PSN_FITS == PORTS_FOLLOW_QPS && !contested)
		set_pairing(channel, CERTAIN);
	else if (!choice->complete)
		return;
	else if (!are_rivals(choice->score, choice->nearby))
		set_pairing(channel, ALONE);
	else if (!contested || !choice->unsure || ++channel->votes >= VOTES_NEEDED)
		set_pairing(channel, LIKELY);
}

static void match(struct pairings *pairings, struct channel *channel,
		  const struct sighting *response, bool displaced)
{
	const struct choice choice = choose(pairings, channel, response, displaced);
	struct link_flows *flows = flows_of(pairings, link_reversed(channel->key.link));

	if (!choice.best) {
		flows->looked_until += choice.complete ? 0 : MAX_LOOKS;
		return;
	}
	flows->has_pairs = true;
	flows->looked_until = choice.best->flow->shelf_index;
	swap_to(channel, choice.best);
	if (channel->pairing == GUESSED)
		confirm(channel, &choice);
}

/* Looking through all of a link's flows for each response would take too long. */
static bool is_time_to_look(const struct pairings *pairings, const struct channel *channel)
{
	const uint32_t flows = flows_of(pairings, link_reversed(channel->key.link))->count;
	const uint64_t responses = channel->answers.count;

	return responses % (flows / (responses < EAGER_RESPONSES ? 32 : 2) + 1) == 0;
}

void pairings_weigh_response(struct pairings *pairings, struct channel *channel,
			     const struct sighting *response)
{
	const struct flow *flow = channel->peer ? channel->peer->flow : NULL;
	const bool fits = flow && fit_psn(channel, response, flow, PORTS_DIFFER) >= FITS_EXACTLY;

	if (channel->pairing == LIKELY) {
		channel->votes = fits ? 0 : channel->votes + 1;
		if (channel->votes >= (flow && flow->window.gaps ? VOTES_NEEDED : 1))
			match(pairings, channel, response, true);
	} else if ((channel->peer && !fits) || is_time_to_look(pairings, channel)) {
		match(pairings, channel, response, false);
	}
}

/* A NAK for this very PSN; or for a timeout, responses that have stopped there. */
static int explains(const struct channel *responses, const struct sighting *request,
		    bool after_silence)
{
	if (naks_find(responses->answers.naks, request->psn))
		return 2;
	return after_silence && responses->pairing == GUESSED && responses->answers.steps &&
	       responses->answers.level == request->psn;
}

void pairings_weigh_step_back(struct pairings *pairings, struct channel *channel,
			      const struct sighting *request)
{
	const bool after_silence =
		request->time - channel->flow->time >= SHORTEST_TIMEOUT_NS &&
		channel->pairing <= GUESSED &&
		!window_lacks(&channel->flow->window, flow_psn(channel->flow, request->psn));
	struct channel *best = channel->peer;
	int best_score = best ? explains(best, request, after_silence) : 0, equals = 0;
	struct neighbours near;

	gather(pairings, channel->key.link, request->psn, &near);
	for (uint32_t i = 0; i < near.count; i++) {
		const struct channel *other = near.all[i];
		struct channel *responses = other->peer;
		int score;

		if (other == channel || !responses || responses == channel ||
		    other->pairing > LIKELY ||
		    fit_ports(responses, responses->answers.port, channel) < ports_with_peer(other))
			continue;
		score = explains(responses, request, after_silence);
		equals = score > best_score ? 0 : equals + (score == best_score);
		if (score > best_score)
			best = responses;
		best_score = MAX(best_score, score);
	}
	if (!best_score)
		return;
	swap_to(best, channel);
	if (!equals && near.complete && channel->pairing == GUESSED)
		set_pairing(channel, LIKELY);
}

struct channel *pairings_find_newcomer(struct pairings *pairings, const struct channel *channel,
				       const struct sighting *response, int64_t since)
{
	struct neighbours near;

	gather(pairings, link_reversed(channel->key.link), response->psn, &near);
	for (uint32_t i = 0; i < near.count; i++) {
		struct channel *other = near.all[i];

		if (!other->peer && other->flow->began.time > since &&
		    fit_psn(channel, response, other->flow, PORTS_DIFFER) >= FITS_EXACTLY)
			return other;
	}
	return NULL;
}

void pairings_settle(struct pairings *pairings, const GPtrArray *channels)
{
	bool changed = true;

	for (int pass = 0; changed && pass < SETTLING_PASSES; pass++) {
		changed = false;
		for (guint i = 0; i < channels->len; i++) {
			struct channel *channel = channels->pdata[i];
			const struct answers *answers = &channel->answers;
			const struct sighting last = { .psn = answers->psn,
						       .msn = answers->msn,
						       .port = answers->port,
						       .opcode = answers->opcode,
						       .syndrome = answers->level == answers->psn
									   ? SYNDROME_NAK
									   : 0 };

			if (channel->pairing > GUESSED || !answers->steps || channel->superseded)
				continue;
			match(pairings, channel, &last, false);
			changed |= channel->pairing > GUESSED;
		}
	}
}
