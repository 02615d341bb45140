// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/pairing.h"

/* A response is matched with flows whose newest request is less than this many PSNs after it. */
#define WINDOW_SHIFT 13
#define WINDOW (1 << WINDOW_SHIFT)

/* Where more flows than this have PSNs so close, a response counts as ambiguous. */
#define MAX_LOOKS 512U

#define CONNECTED UINT32_MAX /* in place of a source QP */

struct bucket {
	struct key key;
	GQueue flows;
};

struct handshake {
	struct key key;
	struct cm request;
	bool replied;
};

void pairing_start(struct pairing *pairing, bool traced)
{
	*pairing = (struct pairing){ g_ptr_array_new_with_free_func(flow_free),
				     table_new(NULL),
				     table_new(g_free),
				     table_new(g_free),
				     table_new(g_free),
				     .traced = traced };
}

void pairing_free(struct pairing *pairing)
{
	g_hash_table_unref(pairing->current);
	g_hash_table_unref(pairing->buckets);
	g_hash_table_unref(pairing->handshakes);
	g_hash_table_unref(pairing->rejects);
	g_ptr_array_unref(pairing->flows);
}

static struct flow *get(struct pairing *pairing, const struct key *key)
{
	const guint known = g_hash_table_size(pairing->current);
	struct flow *flow = table_get(pairing->current, key, sizeof(*flow));

	if (g_hash_table_size(pairing->current) != known) {
		check_limit(pairing->flows->len);
		g_ptr_array_add(pairing->flows, flow);
		flow->link.data = flow;
		flow->trace = pairing->traced ? g_new0(struct trace, 1) : NULL;
	}
	return flow;
}

static void withdraw(struct pairing *pairing, struct flow *flow)
{
	if (!flow->bucket)
		return;
	g_queue_unlink(&flow->bucket->flows, &flow->link);
	if (!flow->bucket->flows.length)
		g_hash_table_remove(pairing->buckets, flow->bucket);
	flow->bucket = NULL;
}

static void supersede(struct pairing *pairing, struct flow *flow)
{
	if (!flow->superseded)
		g_hash_table_remove(pairing->current, flow);
	flow->superseded = true;
}

/* Leaves a connection as it is, and returns an empty flow for the next one on its QP. */
static struct flow *renew(struct pairing *pairing, struct flow *flow)
{
	withdraw(pairing, flow);
	supersede(pairing, flow);
	if (flow->peer)
		supersede(pairing, flow->peer);
	return get(pairing, &flow->key);
}

static void join(struct pairing *pairing, struct flow *a, struct flow *b)
{
	withdraw(pairing, a);
	withdraw(pairing, b);
	a->peer = b;
	b->peer = a;
}

static uint32_t bucket_number(int64_t psn)
{
	return ((uint32_t)psn & MASK_24) >> WINDOW_SHIFT;
}

void pairing_offer(struct pairing *pairing, struct flow *flow)
{
	const struct key key = { flow->key.from, flow->key.to, bucket_number(flow->top), 0 };

	if (flow->bucket && flow->bucket->key.number == key.number)
		return;
	withdraw(pairing, flow);
	flow->bucket = table_get(pairing->buckets, &key, sizeof(struct bucket));
	g_queue_push_head_link(&flow->bucket->flows, &flow->link);
}

static bool could_answer(const struct flow *flow, const struct wire_packet *packet)
{
	const enum verb verb = opcodes[packet->bth->opcode].verb;
	const int64_t psn = flow_unwrap(flow, bth_psn(packet->bth));

	if (flow->transport != packet->bth->opcode >> TRANSPORT_SHIFT ||
	    (verb != VERB_ACK && !(flow->verbs & (1U << verb | 1U << VERB_FLUSH))))
		return false;
	return psn >= flow->first_psn && psn > flow->top - WINDOW && psn < flow_expected(flow);
}

static void match(struct pairing *pairing, struct flow *sender, const struct wire_packet *packet)
{
	struct flow *found = NULL;
	uint32_t looks = 0, matches = 0;

	for (int64_t ahead = 0; ahead <= WINDOW; ahead += WINDOW) {
		const struct key key =
			key_reversed(&sender->key, bucket_number(bth_psn(packet->bth) + ahead), 0);
		const struct bucket *bucket = g_hash_table_lookup(pairing->buckets, &key);

		for (const GList *link = bucket ? bucket->flows.head : NULL;
		     link && ++looks <= MAX_LOOKS; link = link->next) {
			struct flow *flow = link->data;

			if (!could_answer(flow, packet))
				continue;
			if (matches++)
				found->ambiguous = flow->ambiguous = true;
			found = flow;
		}
	}
	if (matches == 1 && looks <= MAX_LOOKS)
		join(pairing, found, sender);
	else
		sender->ambiguous |= matches || looks > MAX_LOOKS;
}

static bool is_new_connection(const struct flow *flow, const struct wire_packet *packet)
{
	const int64_t psn = flow_unwrap(flow, bth_psn(packet->bth));

	return flow->requests && flow->transport != TRANSPORT_UD &&
	       (psn < flow->top - FAR_PSNS ||
		psn > flow->top + flow->top_read / MIN_MTU + FAR_PSNS ||
		psn < flow->first_psn - WINDOW);
}

/* The two ends of a connection often have the same QP number, and never the same address. */
static struct flow **recent(struct pairing *pairing, uint32_t qp, const uint8_t *to, uint32_t size)
{
	return &pairing->recent[(qp * 5 + to[size - 1]) % RECENT_FLOWS];
}

static struct flow *look_up(struct pairing *pairing, const struct wire_packet *packet)
{
	const uint32_t qp = bth_qp(packet->bth);
	const uint32_t detail = wire_has(packet, FIELD_SOURCE_QP)
					? (uint32_t)packet->values[FIELD_SOURCE_QP]
					: CONNECTED;
	struct flow **place = recent(pairing, qp, packet->destination, packet->address_kind);
	struct flow *flow = *place;
	struct key key;

	if (likely(flow && flow->key.number == qp && flow->key.detail == detail &&
		   !flow->superseded &&
		   address_is(&flow->key.from, packet->address_kind, packet->source) &&
		   address_is(&flow->key.to, packet->address_kind, packet->destination)))
		return flow;
	key = key_of(packet, qp, detail);
	flow = get(pairing, &key);
	/* Among many flows each of these misses the cache, so they are asked for together. */
	for (size_t at = 0; at < offsetof(struct flow, first_time); at += CACHE_LINE)
		__builtin_prefetch((const char *)flow + at);
	__builtin_prefetch(flow->pending.all);
	__builtin_prefetch(flow->ack_latency.cells);
	/* Its answer is likely to follow. */
	if (flow->peer)
		*recent(pairing, flow->peer->key.number, packet->source, packet->address_kind) =
			flow->peer;
	return *place = flow;
}

struct flow *pairing_find(struct pairing *pairing, const struct wire_packet *packet)
{
	const struct opcode *opcode = &opcodes[packet->bth->opcode];
	struct flow *flow = look_up(pairing, packet);

	if (opcode->response && unlikely(!flow->peer))
		match(pairing, flow, packet);
	else if (!opcode->response && opcode->verb != VERB_CNP &&
		 unlikely(is_new_connection(flow, packet)))
		flow = renew(pairing, flow);
	return flow;
}

static struct flow *fresh(struct pairing *pairing, struct key key)
{
	struct flow *flow = get(pairing, &key);

	return flow->peer || flow->requests || flow->responses ? renew(pairing, flow) : flow;
}

static void take_reply(struct pairing *pairing, struct handshake *handshake, const struct cm *reply)
{
	const struct cm *request = &handshake->request;
	const struct key *key = &handshake->key;
	struct flow *active =
		fresh(pairing, (struct key){ key->from, key->to, (uint32_t)reply->values[CM_QP],
					     CONNECTED });
	struct flow *passive =
		fresh(pairing, key_reversed(key, (uint32_t)request->values[CM_QP], CONNECTED));
	const uint32_t mtu = cm_has(request, CM_MTU) ? MIN_MTU / 2 << request->values[CM_MTU] : 0;

	handshake->replied = true;
	join(pairing, active, passive);
	if (mtu >= MIN_MTU && mtu <= MAX_MTU)
		active->mtu = passive->mtu = (uint16_t)mtu;
}

void pairing_take_cm(struct pairing *pairing, const struct wire_packet *packet, const struct cm *cm,
		     uint64_t number)
{
	const struct key key = key_of(packet, (uint32_t)cm->values[CM_ID], 0);
	const struct key asked = key_reversed(&key, (uint32_t)cm->values[CM_PEER_ID], 0);
	struct handshake *handshake =
		cm_has(cm, CM_PEER_ID) ? g_hash_table_lookup(pairing->handshakes, &asked) : NULL;

	if (cm->message == CM_REQ && cm_has(cm, CM_QP)) {
		handshake = table_get(pairing->handshakes, &key, sizeof(*handshake));
		handshake->request = *cm;
	} else if (cm->message == CM_REP && cm_has(cm, CM_QP) && handshake && !handshake->replied) {
		take_reply(pairing, handshake, cm);
	} else if (cm->message == CM_REJ) {
		const int32_t port =
			handshake ? cm_service_port(handshake->request.values[CM_SERVICE]) : -1;
		const struct key why =
			key_of(packet, (uint32_t)cm->values[CM_REASON], (uint32_t)(port + 1));
		struct reject *reject = table_get(pairing->rejects, &why, sizeof(*reject));

		if (!reject->count++)
			reject->packet = number;
	}
}
