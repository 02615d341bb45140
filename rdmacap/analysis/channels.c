// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/channels.h"

#include "analysis/flow/causes.h"
#include "analysis/flow/completion.h"
#include "analysis/flow/events.h"
#include "analysis/flow/packets.h"
#include "analysis/flow/storage.h"
#include "analysis/table.h"

#define FIRST_RECENT 1024U

/* With more channels than fit the processor's cache, each is fetched this many packets early. */
#define CACHED_CHANNELS 1024U
#define LEAD ((size_t)16)

#define LONG_LEAP 65536
#define MOST_READS_IN_FLIGHT 16U

/* Unknown to whoever wrote the packets, who could otherwise make them all collide. */
static uint64_t seed;

static guint hash_key(gconstpointer member)
{
	const struct channel_key *key = member;
	const uint128_t product =
		(uint128_t)(((uint64_t)key->link << 32 | key->qp) ^ seed) * (key->source_qp ^ seed);

	return (guint)(((uint64_t)product ^ (uint64_t)(product >> 64)) >> 16);
}

/* Field by field: a wider load would wait for the stores that have just made the key. */
static gboolean is_same_key(gconstpointer a, gconstpointer b)
{
	const struct channel_key *one = a, *other = b;

	return !((one->link ^ other->link) | (one->qp ^ other->qp) |
		 (one->source_qp ^ other->source_qp));
}

void channel_free(void *member)
{
	struct channel *channel = member;

	if (channel->flow)
		flow_free(channel->flow);
	g_free(channel->answers.naks);
	g_free(channel->answers.ledger);
	track_free(channel->answers.track);
	slab_give_back(channel);
}

void channels_start(struct channels *channels, bool traced, bool tracked)
{
	seed = seed ?: (uint64_t)g_random_int() << 32 | g_random_int() | UINT64_C(1) << 63;
	*channels = (struct channels){ .shared.traced = traced,
				       .shared.tracked = tracked,
				       .handshakes = handshakes_new(),
				       .all = g_ptr_array_new_with_free_func(channel_free),
				       .current = g_hash_table_new(hash_key, is_same_key),
				       .recent = g_new0(struct channel *, FIRST_RECENT),
				       .recent_mask = FIRST_RECENT - 1 };
	slab_start(&channels->slab, sizeof(struct channel));
	slab_start(&channels->shared.flows, sizeof(struct flow));
	copies_start(&channels->copies);
	pairings_start(&channels->pairings);
}

void channels_free(struct channels *channels)
{
	copies_free(&channels->copies);
	pairings_free(&channels->pairings);
	g_hash_table_unref(channels->handshakes);
	g_hash_table_unref(channels->current);
	g_ptr_array_unref(channels->all);
	g_free(channels->recent);
	g_free(channels->expiry.ledger);
	slab_free(&channels->slab);
	slab_free(&channels->shared.flows);
}

/* Many DC initiators share a target's QP, so all that a host sends to another is one channel. */
static struct channel_key key_for(const struct sighting *sighting)
{
	const enum transport transport = transport_of(sighting->opcode);

	if (unlikely(transport == TRANSPORT_DC))
		return (struct channel_key){ sighting->link, 0, DYNAMICALLY_CONNECTED };
	return (struct channel_key){ sighting->link, sighting->qp,
				     transport == TRANSPORT_UD ? sighting->source_qp : CONNECTED };
}

static struct channel **place_of(const struct channels *channels, struct channel_key key)
{
	return &channels->recent[scatter((uint64_t)key.link << 24 ^ key.qp) &
				 channels->recent_mask];
}

static void grow_recent(struct channels *channels)
{
	g_free(channels->recent);
	channels->recent_mask = 2 * channels->recent_mask + 1;
	channels->recent = g_new0(struct channel *, channels->recent_mask + 1);
	for (guint i = 0; i < channels->all->len; i++) {
		struct channel *channel = channels->all->pdata[i];

		if (!channel->superseded)
			*place_of(channels, channel->key) = channel;
	}
}

static struct channel *create(struct channels *channels, struct channel_key key)
{
	struct channel *channel = slab_take(&channels->slab);

	check_limit(channels->all->len);
	channel->key = key;
	channel->serial = channels->created++;
	channel->answers.time = channels->now;
	g_ptr_array_add(channels->all, channel);
	g_hash_table_add(channels->current, channel);
	if (channels->all->len > channels->recent_mask / 4) {
		grow_recent(channels);
	}
	return channel;
}

static struct channel *find_slowly(struct channels *channels, struct channel_key key)
{
	struct channel *channel =
		g_hash_table_lookup(channels->current, &key) ?: create(channels, key);

	return *place_of(channels, key) = channel;
}

static inline struct channel *find(struct channels *channels, struct channel_key key)
{
	struct channel *channel = *place_of(channels, key);

	return likely(channel && is_same_key(&channel->key, &key)) ? channel
								   : find_slowly(channels, key);
}

void channels_supersede(struct channels *channels, struct channel *channel)
{
	if (channel->superseded)
		return;
	channel->superseded = true;
	g_hash_table_remove(channels->current, channel);
	*place_of(channels, channel->key) = NULL;
	pairings_remove(&channels->pairings, channel);
}

static void reinstate(struct channels *channels, struct channel *channel)
{
	channel->superseded = false;
	g_hash_table_add(channels->current, channel);
	if (channel->flow && flow_is_reliable(channel->flow))
		pairings_add(&channels->pairings, channel);
}

/* Leaves a connection as it is, and returns an empty channel for the next one on its QP. */
static struct channel *renew(struct channels *channels, struct channel *channel)
{
	channels_supersede(channels, channel);
	if (channel->peer)
		channels_supersede(channels, channel->peer);
	return find(channels, channel->key);
}

/* A QP that is used again starts from its first PSN, which is also where a timer may go back to. */
static bool starts_over(const struct channel *channel, const struct sighting *request, int64_t psn)
{
	const struct flow *flow = channel->flow;
	const int64_t silence = request->time - flow_last_time(channel);
	const struct answers *answers = flow_is_answered(channel) ? &channel->peer->answers : NULL;
	const bool other_request =
		psn == flow->first && request_identity(request) != flow->identity;

	if ((psn > flow->first && request->psn) || silence < SHORTEST_TIMEOUT_NS ||
	    !opcodes[request->opcode].first)
		return false;
	if (!flow_is_reliable(flow))
		return psn < flow->window.next - 1 && (psn == flow->first || !request->psn);
	if (!answers)
		return other_request || (silence > LONGEST_TIMEOUT_NS && !flow->recovery &&
					 psn + 1 < flow->window.next);
	if (psn >= flow->acknowledged || naks_find(answers->naks, request->psn) ||
	    (opcodes[request->opcode].verb >= VERB_READ && flow->replies && psn >= flow->first &&
	     window_lacks(&flow->replies->window, psn)))
		return false;
	if (silence > LONGEST_TIMEOUT_NS || other_request)
		return true;
	/* A READ that is asked again is answered as a new one would be. */
	if (opcodes[request->opcode].verb >= VERB_READ)
		return flow->acknowledged >= flow->window.next && flow->requests > 2 &&
		       (silence >= LONGEST_REACTION_NS ||
			(flow->requests > MOST_READS_IN_FLIGHT &&
			 silence > 2 * (flow->longest_silence.until - flow->longest_silence.from)));
	return answers->steps > 1 && flow->acknowledged > flow->first + 1;
}

static bool leaps(const struct channel *channel, const struct sighting *request, int64_t psn)
{
	const struct flow *flow = channel->flow;
	const bool read_in_hand = !flow->sequence.mtu && flow->verbs & 1U << VERB_READ;
	const int64_t ahead = psn - flow->window.next;

	if (transport_of(request->opcode) != flow->transport || ahead < -FAR_PSNS)
		return true;
	return !read_in_hand &&
	       (ahead > FAR_PSNS ||
		(ahead > LONG_LEAP && request->time - flow_last_time(channel) > (int64_t)NS_PER_S));
}

static struct channel *weigh_unusual_psn(struct channels *channels, struct channel *channel,
					 const struct sighting *request)
{
	const int64_t psn = flow_psn(channel->flow, request->psn);

	if (leaps(channel, request, psn))
		return renew(channels, channel);
	if (psn > channel->flow->previous)
		return channel;
	if (channel->pairing <= LIKELY && channel->flow->shelf)
		pairings_weigh_step_back(&channels->pairings, channel, request);
	if (!starts_over(channel, request, psn))
		return channel;
	if (!channel->peer || request->time - flow_last_time(channel) > LONGEST_TIMEOUT_NS)
		return renew(channels, channel);
	renew(channels, channel)->predecessor = channel;
	find(channels, channel->peer->key)->predecessor = channel->peer;
	return find(channels, channel->key);
}

static void begin_flow(struct channels *channels, struct channel *channel,
		       const struct sighting *request)
{
	flow_begin(&channels->shared, channel, request);
	if (channel->key.source_qp == DYNAMICALLY_CONNECTED) {
		channel->flow->dc_target = request->qp;
		pair_for_certain(channel,
				 find(channels, (struct channel_key){ link_reversed(request->link),
								      0, DYNAMICALLY_CONNECTED }));
	} else if (flow_is_reliable(channel->flow)) {
		pairings_add(&channels->pairings, channel);
		follow_answers(channel);
	}
}

static void route_request(struct channels *channels, struct channel *channel,
			  const struct sighting *request)
{
	struct flow *flow = channel->flow;
	int64_t next;

	if (flow && unlikely(request->psn != ((uint32_t)flow->window.next & MASK_24))) {
		if (channel->key.source_qp == CONNECTED)
			channel = weigh_unusual_psn(channels, channel, request);
	}
	if (unlikely(!channel->flow))
		begin_flow(channels, channel, request);
	flow = channel->flow;
	next = flow->window.next;
	if (unlikely(channel->key.source_qp == DYNAMICALLY_CONNECTED) &&
	    flow->dc_target != request->qp)
		flow->dc_target = SEVERAL_TARGETS;
	channels->last = channel;
	take_request(&channels->shared, channel, request);
	if (unlikely((next ^ flow->window.next) >> SHELF_SHIFT))
		pairings_reshelve(&channels->pairings, channel);
}

/* A responder answers a repeated request from where it had got to. A new one starts afresh. */
static bool continues_predecessor(const struct channel *responses, const struct flow *flow,
				  const struct sighting *response)
{
	const struct answers *old = &responses->predecessor->answers;

	return ((response->psn + !is_nak(response)) & MASK_24) == old->level ||
	       (response->msn == old->msn && old->msn > flow->requests);
}

/* The supposed new connection was the old one's requester going back. */
static struct channel *undo_renewal(struct channels *channels, struct channel *responses,
				    struct channel *requests)
{
	struct channel *old = requests->predecessor;
	struct ledger *ledger = ledger_of(&old->flow->ledger);
	const struct flow *again = requests->flow;

	ledger->counts[COUNT_RESENT + CAUSE_TIMEOUT] += again->requests;
	ledger->counts[COUNT_ROUNDS + CAUSE_TIMEOUT]++;
	ledger->counts[COUNT_STALLED + CAUSE_TIMEOUT] +=
		(uint64_t)(again->began.time - flow_last_time(old));
	ledger->counts[COUNT_RESPONSES_LOST_BEYOND]++;
	keep_first(&ledger->first[INCIDENT_TIMEOUT], again->began);
	old->flow->requests += again->requests;
	if (again->track)
		track_absorb(old->flow->track, &channels->shared.track_room, again->track);
	old->flow->time = old->flow->waiting_since = again->time;
	causes_resume_round(old->flow, flow_psn(old->flow, (uint32_t)again->previous & MASK_24));
	channels_supersede(channels, requests);
	channels_supersede(channels, responses);
	g_clear_pointer(&requests->flow, flow_free);
	reinstate(channels, old);
	reinstate(channels, old->peer);
	return old->peer;
}

static struct channel *check_renewal(struct channels *channels, struct channel *responses,
				     const struct sighting *response)
{
	struct channel *old = responses->predecessor->peer;
	struct channel *requests = g_hash_table_lookup(channels->current, &old->key);
	const bool undone = requests && requests->predecessor == old && requests->flow &&
			    old->flow && !requests->peer && !responses->peer && !responses->flow &&
			    continues_predecessor(responses, requests->flow, response);

	responses->predecessor = NULL;
	return undone ? undo_renewal(channels, responses, requests) : responses;
}

/* A requester's QP may be used again with another responder's. */
static struct channel *weigh_old_response(struct channels *channels, struct channel *channel,
					  const struct sighting *response)
{
	const int64_t since =
		channel->peer->flow ? flow_last_time(channel->peer) : channel->answers.time;

	return response->time - since >= SHORTEST_TIMEOUT_NS &&
			       pairings_find_newcomer(&channels->pairings, channel, response, since)
		       ? renew(channels, channel)
		       : channel;
}

static bool is_out_of_step(const struct answers *answers, const struct sighting *response)
{
	const int64_t rise = psn_near(answers->level, response->psn) - answers->level;

	return answers->steps && (rise < 0 || rise > LONG_LEAP);
}

static void route_response(struct channels *channels, struct channel *channel,
			   const struct sighting *response)
{
	if (unlikely(channel->predecessor))
		channel = check_renewal(channels, channel, response);
	if (likely(channel->key.source_qp == CONNECTED)) {
		if (channel->pairing > GUESSED &&
		    unlikely(is_out_of_step(&channel->answers, response)))
			channel = weigh_old_response(channels, channel, response);
		if (unlikely(channel->pairing < ALONE))
			pairings_weigh_response(&channels->pairings, channel, response);
	}
	channels->last = channel;
	take_response(&channels->shared, channel, response);
}

static struct channel *fresh(struct channels *channels, uint32_t link, uint32_t qp,
			     const struct handshake *handshake)
{
	struct channel *channel = find(channels, (struct channel_key){ link, qp, CONNECTED });

	if (channel->peer || channel->flow || channel->answers.count)
		channel = renew(channels, channel);
	channel->mtu_steps = (uint8_t)(handshake->mtu / MIN_MTU);
	channel->service_port = handshake->port;
	channel->protocol = handshake->protocol;
	return channel;
}

/* A request to disconnect names the QP that it goes to. */
static void disconnect(const struct channels *channels, const struct sighting *cm)
{
	const struct channel *channel = g_hash_table_lookup(
		channels->current, &(struct channel_key){ cm->link, cm->qp, CONNECTED });

	if (!channel)
		return;
	commands_disconnect(channel->flow ? channel->flow->commands : NULL, cm->time);
	commands_disconnect(peers_commands(channel), cm->time);
}

static void take_cm(struct channels *channels, const struct sighting *cm)
{
	const struct handshake *handshake = handshakes_take(channels->handshakes, cm);
	struct channel *active, *passive;

	if (channels->shared.remarks && handshakes_show_failure(channels->handshakes, cm))
		remark_on(
			channels->shared.remarks, cm,
			(struct remark){ cm->opcode == CM_REJ ? REMARK_CM_REJECT : REMARK_CM_REPEAT,
					 .amount = cm->cm.value });
	if (cm->opcode == CM_DREQ)
		disconnect(channels, cm);
	if (!handshake)
		return;
	active = fresh(channels, link_reversed(cm->link), cm->qp, handshake);
	passive = fresh(channels, cm->link, handshake->qp, handshake);
	if (!active->superseded)
		pair_for_certain(active, passive);
}

static void take_kernels_pair(struct channels *channels, const struct sighting *pair)
{
	const struct channel_key outward = { pair->link, pair->qp, CONNECTED };
	const struct channel_key inward = { link_reversed(pair->link), pair->source_qp, CONNECTED };
	struct channel *sent, *received;

	if (!g_hash_table_contains(channels->current, &outward) &&
	    !g_hash_table_contains(channels->current, &inward))
		return;
	sent = find(channels, outward);
	received = find(channels, inward);
	if (sent->pairing != CERTAIN && received->pairing != CERTAIN)
		pair_for_certain(sent, received);
}

static void take_other(struct channels *channels, const struct sighting *sighting)
{
	const struct channel_key key = { sighting->link, sighting->qp, CONNECTED };
	const struct channel *known;
	struct ledger *ledger;

	if (sighting->kind == SIGHTING_CM) {
		take_cm(channels, sighting);
	} else if (sighting->kind == SIGHTING_KERNELS_PAIR) {
		take_kernels_pair(channels, sighting);
	} else if (sighting->kind == SIGHTING_CNP) {
		channels->last = find(channels, key);
		ledger = ledger_of(&channels->last->answers.ledger);
		ledger->counts[COUNT_CNPS]++;
		remark_on(channels->shared.remarks, sighting,
			  (struct remark){ .kind = REMARK_CNP });
		keep_first(&ledger->first[INCIDENT_CONGESTION], moment_of(sighting));
	} else if ((known = g_hash_table_lookup(channels->current, &key)) && known->flow) {
		take_unknown_opcode(known->flow, sighting);
	}
}

static void take(struct channels *channels, const struct sighting *sighting)
{
	if (unlikely(channels->copies.any_doubled) && copies_is_copy(&channels->copies, sighting)) {
		remark_on(channels->shared.remarks, sighting,
			  (struct remark){ .kind = REMARK_COPY });
		return;
	}
	if (likely(sighting->kind == SIGHTING_REQUEST))
		route_request(channels, find(channels, key_for(sighting)), sighting);
	else if (likely(sighting->kind == SIGHTING_RESPONSE))
		route_response(channels, find(channels, key_for(sighting)), sighting);
	else
		take_other(channels, sighting);
}

static bool shares_channel_with_last(const struct sighting *sighting)
{
	return sighting->qp == sighting[-1].qp && sighting->link == sighting[-1].link;
}

/* The channel of a packet to come, unless the one before it has that too. It may be another. */
static const struct channel *likely_channel(const struct channels *channels,
					    const struct sighting *sighting)
{
	return shares_channel_with_last(sighting) ? NULL : *place_of(channels, key_for(sighting));
}

static const struct flow *likely_flow(const struct channels *channels,
				      const struct sighting *sighting)
{
	const struct channel *channel = likely_channel(channels, sighting);

	if (channel && sighting->kind == SIGHTING_RESPONSE)
		channel = channel->peer;
	return channel ? channel->flow : NULL;
}

/* Each step needs what the one before has fetched. GCC drops a call that only prefetches. */
static ALWAYS_INLINE void fetch_ahead(const struct channels *channels, const struct sighting *next,
				      size_t left)
{
	const struct channel *channel;
	const struct flow *flow;

	if (left > 4 * LEAD)
		__builtin_prefetch(place_of(channels, key_for(&next[4 * LEAD])));
	if (left > 3 * LEAD && (channel = likely_channel(channels, &next[3 * LEAD]))) {
		__builtin_prefetch(channel);
		__builtin_prefetch((const char *)channel + CACHE_LINE);
		__builtin_prefetch(&channel->predecessor);
	}
	if (left > 2 * LEAD && (flow = likely_flow(channels, &next[2 * LEAD])))
		for (size_t at = 0; at < sizeof(*flow); at += CACHE_LINE)
			__builtin_prefetch((const char *)flow + at);
	if (left > LEAD && (flow = likely_flow(channels, &next[LEAD])) && flow->pending.runs) {
		__builtin_prefetch(pending_at(&flow->pending, (int32_t)flow->pending.count));
		__builtin_prefetch(flow->latency.samples);
	}
}

static void take_all(struct channels *channels, const struct sighting *sightings, uint32_t count)
{
	const bool many = channels->all->len > CACHED_CHANNELS, traced = channels->shared.traced;

	if (count)
		channels->now = sightings[count - 1].time;

	for (uint32_t i = 0; i < count; i++) {
		if (many)
			fetch_ahead(channels, &sightings[i], count - i);
		if (unlikely(traced))
			channels->last = NULL;
		take(channels, &sightings[i]);
		if (unlikely(traced) && channels->last)
			spot_incidents(channels->last, &sightings[i]);
	}
}

void channels_stop_probing(struct channels *channels)
{
	GArray *held;

	if (likely(!channels->copies.held))
		return;
	held = copies_decide(&channels->copies);
	take_all(channels, (const void *)held->data, held->len);
	g_array_unref(held);
}

void channels_take(struct channels *channels, const struct sighting *sightings, uint32_t count)
{
	GArray *held = channels->copies.held;
	const uint32_t probed = held ? MIN(count, PROBED_SIGHTINGS - held->len) : 0;

	if (held && g_array_append_vals(held, sightings, probed)->len == PROBED_SIGHTINGS)
		channels_stop_probing(channels);
	take_all(channels, sightings + probed, count - probed);
}

void channels_settle(struct channels *channels)
{
	if (channels->copies.held && channels->copies.held->len)
		channels_stop_probing(channels);
	pairings_settle(&channels->pairings, channels->all);
	for (guint i = 0; i < channels->all->len; i++) {
		const struct channel *channel = channels->all->pdata[i];

		if (!channel->flow)
			continue;
		completion_settle(channel->flow);
		commands_catch_up(channel->flow->commands, peers_commands(channel));
	}
}
