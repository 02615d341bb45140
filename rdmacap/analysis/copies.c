// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/copies.h"

#include "analysis/flow/channel.h"

#define MAX_AWAITED (1U << 20)

/* With fewer, a few timeouts would look the same as slow copies. */
#define FEWEST_SLOW_COPIES 4U
#define SLOWEST_COPY_NS (50 * (int64_t)NS_PER_MS)

struct probed {
	const struct sighting *first;
	uint32_t count;
	int64_t delay; /* until the second */
	bool after_nak;
};

struct evidence {
	uint32_t once; /* or any odd number of times */
	uint32_t twice;
	uint32_t quick; /* twice, or an even number of times, too soon for a timeout */
};

struct link_evidence {
	struct evidence all;
	struct evidence responses;
	int64_t longest_quick_delay;
	const struct sighting *last_nak;
	bool nak_is_open; /* the packets that follow it will be sent again too */
	bool repeated;
	bool interleaved; /* new packets came after repeats; if not, a QP may have been used twice
			   */
};

void copies_start(struct copies *copies)
{
	*copies = (struct copies){ g_array_new(false, false, sizeof(struct sighting)),
				   g_byte_array_new(), .awaited = g_hash_table_new(NULL, NULL) };
}

void copies_free(struct copies *copies)
{
	if (copies->held)
		g_array_unref(copies->held);
	g_byte_array_unref(copies->doubled);
	g_hash_table_unref(copies->awaited);
}

/* Of what no switch changes. An adapter gives a retransmission a new IP id. */
static void *fingerprint(const struct sighting *s)
{
	const uint64_t words[] = { (uint64_t)s->link << 32 | s->qp, (uint64_t)s->psn << 32 | s->msn,
				   (uint64_t)s->ip_id << 32 | (uint64_t)s->payload << 16 |
					   (uint64_t)s->opcode << 8 | s->syndrome };
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		sum = (sum ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		sum ^= sum >> 29;
	}
	return GSIZE_TO_POINTER(sum); /* NOLINT(performance-no-int-to-ptr) */
}

static GHashTable *probe(const GArray *held, struct link_evidence *links)
{
	GHashTable *packets = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (guint i = 0; i < held->len; i++) {
		const struct sighting *sighting = &g_array_index(held, struct sighting, i);
		const struct link_evidence *back =
			&links[link_index(link_reversed(sighting->link))];
		struct link_evidence *link = &links[link_index(sighting->link)];
		struct probed *packet = g_hash_table_lookup(packets, fingerprint(sighting));

		if (sighting->kind == SIGHTING_KERNELS_PAIR)
			continue;
		if (!packet) {
			g_hash_table_insert(packets, fingerprint(sighting),
					    packet = g_new0(struct probed, 1));
			packet->first = sighting;
			packet->after_nak = back->nak_is_open;
			link->interleaved |= link->repeated || back->repeated;
		}
		if (++packet->count == 2) {
			link->repeated = true;
			packet->delay = sighting->time - packet->first->time;
			packet->after_nak = sighting->kind == SIGHTING_REQUEST &&
					    (packet->after_nak ||
					     (back->last_nak && back->last_nak > packet->first));
			if (packet->delay < SHORTEST_TIMEOUT_NS && !packet->after_nak)
				link->longest_quick_delay =
					MAX(link->longest_quick_delay, packet->delay);
		}
		if (is_nak(sighting))
			link->last_nak = sighting;
		if (sighting->kind == SIGHTING_RESPONSE && link->last_nak &&
		    sighting->qp == link->last_nak->qp)
			link->nak_is_open = is_nak(sighting);
	}
	return packets;
}

static void weigh(struct evidence *evidence, const struct probed *packet, bool at_an_end)
{
	if (packet->count % 2)
		evidence->once += !at_an_end;
	else if (!packet->after_nak && packet->delay < SHORTEST_TIMEOUT_NS)
		evidence->quick++;
	else if (!packet->after_nak && packet->count == 2 && packet->delay < SLOWEST_COPY_NS)
		evidence->twice++;
	else if (!packet->after_nak)
		evidence->once++;
}

/* Three in four, since the capture may miss some as well. */
static bool is_mostly_twice(const struct evidence *evidence, uint32_t fewest)
{
	const uint32_t twice = evidence->twice + evidence->quick;

	return twice >= fewest && twice >= 3 * evidence->once;
}

/* A timer repeats only requests, and takes its time. */
static bool is_doubled(const struct link_evidence *link, const struct link_evidence *back)
{
	if (link->all.quick >= link->all.twice)
		return is_mostly_twice(&link->all, 2) ||
		       (is_mostly_twice(&link->all, 1) && is_mostly_twice(&back->all, 1));
	return is_mostly_twice(&link->all, 1) && (link->interleaved || back->interleaved) &&
	       link->all.twice + back->all.twice >= FEWEST_SLOW_COPIES &&
	       (is_mostly_twice(&link->responses, 1) || is_mostly_twice(&back->responses, 1));
}

static void weigh_all(const GArray *held, struct link_evidence *links)
{
	g_autoptr(GHashTable) packets = probe(held, links);
	const int64_t began = g_array_index(held, struct sighting, 0).time;
	const int64_t ended = g_array_index(held, struct sighting, held->len - 1).time;
	GHashTableIter each;
	void *member;

	for (g_hash_table_iter_init(&each, packets);
	     g_hash_table_iter_next(&each, NULL, &member);) {
		const struct probed *packet = member;
		const struct sighting *first = packet->first;
		struct link_evidence *link = &links[link_index(first->link)];
		/* There the other of the two may lie outside the capture. */
		const bool at_an_end =
			MIN(first->time - began, ended - first->time) < link->longest_quick_delay &&
			8 * link->longest_quick_delay < ended - began;

		weigh(&link->all, packet, at_an_end);
		if (first->kind == SIGHTING_RESPONSE)
			weigh(&link->responses, packet, at_an_end);
	}
}

GArray *copies_decide(struct copies *copies)
{
	GArray *held = g_steal_pointer(&copies->held);
	struct link_evidence *links;
	uint32_t count = 0, on_doubled_links = 0;

	if (!held->len)
		return held;
	for (guint i = 0; i < held->len; i++)
		count = MAX(count,
			    (link_index(g_array_index(held, struct sighting, i).link) | 1) + 1);
	links = g_new0(struct link_evidence, count);
	weigh_all(held, links);
	g_byte_array_set_size(copies->doubled, count);
	for (uint32_t i = 0; i < count; i++)
		copies->doubled->data[i] = is_doubled(&links[i], &links[link_reversed(i)]);
	for (guint i = 0; i < held->len; i++)
		on_doubled_links +=
			copies->doubled
				->data[link_index(g_array_index(held, struct sighting, i).link)];
	copies->any_doubled = on_doubled_links;
	copies->later_links_doubled = on_doubled_links >= 3 * (held->len - on_doubled_links);
	/* A link that has said next to nothing yet is taken to be like the rest. */
	for (uint32_t i = 0; copies->later_links_doubled && i < count; i++)
		copies->doubled->data[i] |= links[i].all.once < 2;
	g_free(links);
	return held;
}

bool copies_is_copy(struct copies *copies, const struct sighting *sighting)
{
	const uint32_t link = link_index(sighting->link);

	if (link < copies->doubled->len ? !copies->doubled->data[link]
					: !copies->later_links_doubled)
		return false;
	if (g_hash_table_remove(copies->awaited, fingerprint(sighting))) {
		copies->count++;
		return true;
	}
	if (g_hash_table_size(copies->awaited) == MAX_AWAITED)
		g_hash_table_remove_all(copies->awaited);
	g_hash_table_add(copies->awaited, fingerprint(sighting));
	return false;
}
