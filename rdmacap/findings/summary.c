// SPDX-License-Identifier: BSD-3-Clause
#include "findings/summary.h"

#include <string.h>

/* One retry that the capture's end cut short says nothing. */
#define FRUITLESS_RETRIES 2

static const struct trouble no_trouble;

/* Stands for a requester of which the capture holds nothing. */
static const struct flow unseen = { .dscp = -1, .priority = -1 };

static const struct trouble *trouble_of(const struct flow *flow)
{
	return flow && flow->trouble ? flow->trouble : &no_trouble;
}

static enum health health_of(const struct row *row)
{
	const struct trouble *own = row->own, *peers = row->peers;

	if (peers->fatal_naks)
		return HEALTH_FAILED;
	if (own->fruitless >= FRUITLESS_RETRIES &&
	    own->timeouts + own->steps[CAUSE_RNR] >= own->fruitless)
		return HEALTH_DEAD;
	if (row->wrong_icrcs)
		return HEALTH_CORRUPT;
	if (row->resent || own->timeouts || peers->sequence_naks || peers->rnr_naks)
		return HEALTH_LOSSY;
	return row->cnps || row->marks ? HEALTH_CONGESTED : HEALTH_GOOD;
}

static enum row_pairing pairing_of(const struct flow *flow, const struct flow *peer)
{
	if (flow->transport == TRANSPORT_UD || (flow->requests && peer))
		return ROW_PAIRED;
	return flow->ambiguous || (peer && peer->ambiguous) ? ROW_AMBIGUOUS : ROW_UNPAIRED;
}

static struct row row_of(const struct flow *flow, const struct flow *peer)
{
	struct row row = { .flow = flow,
			   .own = trouble_of(flow),
			   .peers = trouble_of(peer),
			   .requester = flow->key.from,
			   .responder = flow->key.to,
			   .requester_qp = flow->transport == TRANSPORT_UD
						   ? (int32_t)flow->key.detail
					   : peer ? (int32_t)peer->key.number
						  : -1,
			   .responder_qp = flow == &unseen ? -1 : (int32_t)flow->key.number,
			   .pairing = pairing_of(flow, peer),
			   .sent_bytes = flow->sent_bytes,
			   .responses = peer ? peer->responses : 0,
			   .seconds =
				   (double)MAX(flow->last_time - flow->first_time, 0) / NS_PER_S };
	/* What cannot be told apart goes to the direction that has requests, or to both. */
	const bool alone = !peer || !peer->requests;

	for (size_t verb = 0; verb < VERB_ACK; verb++) {
		row.completed.messages += flow->completed[verb].messages;
		row.completed.bytes += flow->completed[verb].bytes;
	}
	for (size_t cause = 0; cause < CAUSES; cause++)
		row.resent += row.own->resent[cause];
	row.cnps = row.peers->cnps + (alone ? row.own->cnps : 0);
	row.marks = row.own->marks[false] + row.peers->marks[true];
	row.wrong_icrcs = row.own->wrong_icrcs + (alone ? row.peers->wrong_icrcs : 0);
	row.gaps = holes_before(&row.own->holes, INT64_MAX);
	if (row.responses)
		row.missed = holes_before(&row.own->holes, flow->acknowledged);
	row.gaps -= row.missed;
	row.missed += holes_before(&row.own->reply_holes, INT64_MAX);
	row.health = health_of(&row);
	return row;
}

#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

static int by_health(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	int order = DESCENDING(a->health, b->health);

	order = order ? order : DESCENDING(a->own->stalled, b->own->stalled);
	order = order ? order : DESCENDING(a->resent, b->resent);
	order = order ? order : DESCENDING(a->cnps + a->marks, b->cnps + b->marks);
	return order ? order : DESCENDING(a->sent_bytes, b->sent_bytes);
}

static void add(struct summary *summary, struct row row)
{
	const bool ambiguous = row.pairing == ROW_AMBIGUOUS;

	summary->missed += row.missed;
	summary->gaps += row.gaps;
	summary->ambiguous += ambiguous && row.flow->requests;
	summary->apart += ambiguous && !row.flow->requests;
	summary->unanswered += row.flow->requests && flow_is_reliable(row.flow) && !row.responses &&
			       !ambiguous && row.health != HEALTH_DEAD;
	summary->unasked += !row.flow->requests && row.pairing == ROW_UNPAIRED;
	g_array_append_val(summary->rows, row);
}

void summary_make(struct summary *summary, const struct analysis *analysis)
{
	const GPtrArray *flows = analysis->pairing.flows;

	*summary = (struct summary){
		analysis, .rows = g_array_sized_new(false, false, sizeof(struct row), flows->len)
	};
	for (guint i = 0; i < flows->len; i++) {
		const struct flow *flow = flows->pdata[i];

		summary->duplicates += trouble_of(flow)->duplicates;
		summary->reordered += trouble_of(flow)->reordered;
		if (flow->requests)
			add(summary, row_of(flow, flow->peer));
		if (flow->responses && !(flow->peer && flow->peer->requests)) {
			struct row row = row_of(&unseen, flow);

			row.requester = flow->key.to;
			row.responder = flow->key.from;
			row.responder_qp = flow->peer ? (int32_t)flow->peer->key.number : -1;
			add(summary, row);
		}
	}
	/* The sort is stable, so equals stay in order of appearance. */
	g_array_sort(summary->rows, by_health);
}

static int by_key(const void *a, const void *b)
{
	return memcmp(*(const struct key *const *)a, *(const struct key *const *)b,
		      sizeof(struct key));
}

GPtrArray *sorted_members(GHashTable *table)
{
	GPtrArray *members = g_ptr_array_new();
	GHashTableIter iterator;
	void *member;

	for (g_hash_table_iter_init(&iterator, table);
	     g_hash_table_iter_next(&iterator, &member, NULL);)
		g_ptr_array_add(members, member);
	g_ptr_array_sort(members, by_key);
	return members;
}
