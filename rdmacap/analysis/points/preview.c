// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/points/preview.h"

#include <netinet/tcp.h>

#include "analysis/flow/causes.h"

/* How far from its request's PSNs a response may lie. */
#define NEAR_PSNS 65536

/* Looking at this many pairs of hosts is enough. */
#define LINKS_ASKED 64U

/* More than a requester sends again at the start of a file. */
#define MANY_PSNS 64
#define MANY_READ_PSNS 1024

/* A QP may be used again just where one file ends, so a few channels are outvoted. */
#define VOTES_AGAINST_ONE 4U

/* In the place of a key's detail, which for a datagram is its source QP. */
enum role {
	ROLE_REQUESTS = MASK_24 + 1,
	ROLE_SEGMENTS, /* of TCP; the key's number has both ports */
	ROLE_TCP_ACKS,
	ROLE_ACKS,
	ROLE_REPLIES, /* to READs and atomics */
};

/* What one host sent to one QP in one role. */
struct glimpse {
	struct key key;
	uint64_t packets;
	uint64_t time; /* of the first */
	int64_t lowest;
	int64_t highest;
	bool went_back;
	bool alone; /* the preview has nothing of the other direction */
};

struct preview {
	GHashTable *glimpses;
	uint64_t packets;
	GPtrArray *sorted; /* by their keys, from the first question on */
	bool one_sided;
	bool has_iwarp;
};

enum vote {
	ABSTAINS,
	GOES_ON,
	STARTS_ELSEWHERE,
};

struct preview *preview_new(void)
{
	struct preview *preview = g_new0(struct preview, 1);

	preview->glimpses = table_new(g_free);
	return preview;
}

void preview_free(struct preview *preview)
{
	g_clear_pointer(&preview->sorted, g_ptr_array_unref);
	g_hash_table_unref(preview->glimpses);
	g_free(preview);
}

static uint32_t role_of(const struct wire_packet *packet)
{
	const struct opcode *opcode = &opcodes[packet->bth->opcode];

	if (wire_has(packet, FIELD_SOURCE_QP))
		return (uint32_t)packet->values[FIELD_SOURCE_QP] & MASK_24;
	return !opcode->response	  ? ROLE_REQUESTS
	       : opcode->verb == VERB_ACK ? ROLE_ACKS
					  : ROLE_REPLIES;
}

static void add_glimpse(struct preview *preview, struct key key, int64_t psn, uint64_t time)
{
	struct glimpse *glimpse = table_get(preview->glimpses, &key, sizeof(*glimpse));

	if (!glimpse->packets)
		*glimpse = (struct glimpse){ key, .time = time, psn, psn };
	psn = psn_near(glimpse->highest, (uint32_t)psn & MASK_24);
	glimpse->went_back |= glimpse->packets++ && psn <= glimpse->highest;
	glimpse->lowest = MIN(glimpse->lowest, psn);
	glimpse->highest = MAX(glimpse->highest, psn);
	preview->packets++;
}

/* Once some TCP has shown itself to be iWARP, any may be. */
static void take_tcp(struct preview *preview, const struct wire_packet *packet, uint64_t time)
{
	const struct tcp_header *tcp = packet->tcp;
	const uint32_t ports = (uint32_t)be16toh(tcp->source) << 16 | be16toh(tcp->destination);

	if (packet->payload.length)
		add_glimpse(preview, key_of(packet, ports, ROLE_SEGMENTS),
			    be32toh(tcp->sequence) / STREAM_WORD, time);
	else if (tcp->flags == TH_ACK)
		add_glimpse(preview, key_of(packet, ports, ROLE_TCP_ACKS),
			    (int64_t)(be32toh(tcp->acknowledged) / STREAM_WORD) - 1, time);
}

void preview_take(struct preview *preview, const struct record *record)
{
	struct wire_packet packet;

	wire_decode(record->link, record->bytes, &packet);

	if (packet.tcp && (preview->has_iwarp |= iwarp_shows(&packet)))
		take_tcp(preview, &packet, record->time);
	/* A NAK names the PSN after the last that it acknowledges. */
	if (packet.bth && opcodes[packet.bth->opcode].name &&
	    opcodes[packet.bth->opcode].verb != VERB_CNP)
		add_glimpse(preview, key_of(&packet, bth_qp(packet.bth), role_of(&packet)),
			    (int64_t)bth_psn(packet.bth) -
				    !!(wire_syndrome(&packet) & SYNDROME_REFUSES),
			    record->time);
}

bool preview_has_rdma(const struct preview *preview)
{
	return preview->packets;
}

static bool is_response(const struct glimpse *glimpse)
{
	return glimpse->key.detail >= ROLE_TCP_ACKS;
}

static int compare_links(const struct key *a, const struct key *b)
{
	return compare_addresses(&a->from, &b->from) ?: compare_addresses(&a->to, &b->to);
}

static guint first_on_link(const GPtrArray *sorted, const struct key *link)
{
	guint low = 0, high = sorted->len;

	while (low < high) {
		const guint middle = low + (high - low) / 2;

		if (compare_links(sorted->pdata[middle], link) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool are_near(const struct glimpse *a, const struct glimpse *b)
{
	const int64_t lowest = psn_near(a->lowest, (uint32_t)b->lowest & MASK_24);

	return lowest <= a->highest + NEAR_PSNS &&
	       lowest + (b->highest - b->lowest) >= a->lowest - NEAR_PSNS;
}

/* Whether the preview has what may be the responses to these requests, or the other way round. */
static bool has_other_direction(const struct preview *preview, const struct glimpse *glimpse)
{
	const struct key back = key_reversed(&glimpse->key, 0, 0);
	const GPtrArray *sorted = preview->sorted;

	for (guint i = first_on_link(sorted, &back);
	     i < sorted->len && !compare_links(sorted->pdata[i], &back); i++)
		if (is_response(sorted->pdata[i]) != is_response(glimpse) &&
		    are_near(sorted->pdata[i], glimpse))
			return true;
	return false;
}

static void settle(struct preview *preview)
{
	uint64_t alone = 0;

	if (preview->sorted)
		return;
	preview->sorted = sorted_members(preview->glimpses);
	for (guint i = 0; i < preview->sorted->len; i++) {
		struct glimpse *glimpse = preview->sorted->pdata[i];

		glimpse->alone = !has_other_direction(preview, glimpse);
		alone += glimpse->alone ? glimpse->packets : 0;
	}
	/* A bond's member has both directions of some connections, and one of the others. */
	preview->one_sided = alone && 4 * alone >= preview->packets;
}

bool preview_is_one_sided(struct preview *preview)
{
	settle(preview);
	return preview->one_sided;
}

bool previews_complete_each_other(struct preview *a, struct preview *b)
{
	const bool one_sided = preview_is_one_sided(a) && preview_is_one_sided(b);
	bool completes = false;

	for (guint i = 0; one_sided && i < a->sorted->len; i++) {
		const struct glimpse *glimpse = a->sorted->pdata[i];

		if (g_hash_table_contains(b->glimpses, &glimpse->key))
			return false;
		completes |= glimpse->alone && has_other_direction(b, glimpse);
	}
	return completes;
}

/* `old` of its PSNs have been seen before. A responder never takes an ACK back. */
static bool shows_old_packets(const struct glimpse *glimpse, const struct recollection *before,
			      int64_t old, bool named_alike)
{
	const bool mostly_old = 2 * old > glimpse->highest + 1 - glimpse->lowest;

	if (old > 0 && (int64_t)(glimpse->time - before->time) > LONGEST_TIMEOUT_NS)
		return true;
	if (glimpse->key.detail == ROLE_ACKS || glimpse->key.detail == ROLE_TCP_ACKS)
		return old > 1 && (glimpse->packets > 1 || !named_alike);
	if (glimpse->key.detail == ROLE_REPLIES)
		return old > MANY_READ_PSNS ||
		       (old > 1 && mostly_old && (!named_alike || (uint64_t)old >= before->psns));
	if (!before->reliable)
		return old > 0 && mostly_old;
	return !before->answered && before->undisturbed && !glimpse->went_back && old > MANY_PSNS;
}

static enum vote vote_of(const struct glimpse *glimpse, const struct recollection *before,
			 bool named_alike)
{
	const int64_t old =
		before->next - psn_near(before->next, (uint32_t)glimpse->lowest & MASK_24);

	if (!before->known)
		return ABSTAINS;
	if (llabs(old) > FAR_PSNS || shows_old_packets(glimpse, before, old, named_alike))
		return STARTS_ELSEWHERE;
	return old > 0 ? ABSTAINS : GOES_ON;
}

static struct recollection recall(struct analysis *analysis, const struct glimpse *glimpse)
{
	const struct key *key = &glimpse->key;

	if (key->detail == ROLE_SEGMENTS || key->detail == ROLE_TCP_ACKS)
		return analysis_recall_stream(analysis,
					      &(struct key){ key->from, key->to, key->number >> 16,
							     key->number & UINT16_MAX },
					      is_response(glimpse));
	return analysis_recall(analysis, key, key->detail < ROLE_REQUESTS ? key->detail : CONNECTED,
			       is_response(glimpse));
}

struct poll {
	uint32_t votes[STARTS_ELSEWHERE + 1];
	uint32_t links;
	uint32_t known_links;
};

static struct poll poll_flows(struct preview *preview, struct analysis *analysis, bool named_alike)
{
	struct poll poll = { 0 };
	const struct glimpse *last = NULL;
	struct recollection before = { 0 };

	settle(preview);
	for (guint i = 0; i < preview->sorted->len && poll.links <= LINKS_ASKED; i++) {
		const struct glimpse *glimpse = preview->sorted->pdata[i];
		const bool new_link = !last || compare_links(&last->key, &glimpse->key);

		last = glimpse;
		if (!new_link && !before.hosts_known)
			continue;
		before = recall(analysis, glimpse);
		poll.links += new_link;
		poll.known_links += new_link && before.hosts_known;
		poll.votes[vote_of(glimpse, &before, named_alike)]++;
	}
	return poll;
}

static bool psns_agree(const struct poll *poll)
{
	return poll->votes[GOES_ON] >= VOTES_AGAINST_ONE * poll->votes[STARTS_ELSEWHERE];
}

bool preview_continues(struct preview *preview, struct analysis *analysis, bool named_alike)
{
	const struct poll poll = poll_flows(preview, analysis, named_alike);

	return (poll.votes[GOES_ON] || 2 * poll.known_links > poll.links) && psns_agree(&poll);
}

bool preview_may_continue(struct preview *preview, struct analysis *analysis)
{
	const struct poll poll = poll_flows(preview, analysis, true);

	return psns_agree(&poll);
}
