// SPDX-License-Identifier: BSD-3-Clause
#include "findings/layers.h"

#include <netinet/in.h>

/* IPoIB's header, and then an ARP packet with InfiniBand's long addresses. */
#define IPOIB_ADDRESSES_END (sizeof(struct ipoib_header) + 56)

static void visit(const struct layer_walk *walk, enum address_kind kind, const uint8_t *source,
		  const uint8_t *destination)
{
	const struct address from = address_of(kind, source), to = address_of(kind, destination);

	walk->visit(&from, &to, walk->user);
}

static enum sight walk_arp(const struct layer_walk *walk, struct span bytes)
{
	const struct arp_header *arp = (const void *)bytes.data;
	const uint8_t *sender;

	if (bytes.captured < sizeof(*arp) ||
	    bytes.captured <
		    sizeof(*arp) + 2 * ((size_t)arp->hardware_length + arp->protocol_length))
		return SIGHT_CUT;
	sender = (const uint8_t *)(arp + 1) + arp->hardware_length;
	if (arp->protocol_length == ADDRESS_IPV4)
		visit(walk, ADDRESS_IPV4, sender, sender + ADDRESS_IPV4 + arp->hardware_length);
	return SIGHT_CLEAR;
}

static void visit_layer(const struct layer_walk *walk, const struct wire_packet *packet)
{
	if (packet->address_kind && packet->address_kind != ADDRESS_MAC)
		visit(walk, packet->address_kind, packet->source, packet->destination);
	if (packet->ethernet)
		visit(walk, ADDRESS_MAC, packet->ethernet + ETH_ALEN, packet->ethernet);
	if (packet->ipv6 && (packet->lrh || packet->routed))
		visit(walk, ADDRESS_IPV6, packet->ipv6->source, packet->ipv6->destination);
}

/* Only the first fragment has the ports that say whether a datagram is a tunnel's. */
static bool is_harmless_fragment(struct layer_walk *walk, const struct wire_packet *packet)
{
	const struct key key = key_of(packet, packet->fragment_id, packet->protocol);
	struct key *slot = &walk->datagrams[key.number % REMEMBERED_DATAGRAMS];

	if (packet->protocol != IPPROTO_UDP && packet->protocol != IPPROTO_TCP)
		return true;
	if (!packet->later_fragment)
		*slot = key;
	return !memcmp(slot, &key, sizeof(key));
}

static enum sight judge_innermost(struct layer_walk *walk, const struct wire_packet *packet)
{
	const bool past_addresses = packet->bth || (packet->tcp && !packet->opaque);

	if (packet->kind == WIRE_ARP)
		return walk_arp(walk, packet->payload);
	if (packet->cut && !past_addresses)
		return SIGHT_CUT;
	if (!wire_is_understood(packet) || (packet->malformed && !past_addresses) ||
	    (packet->fragment && !is_harmless_fragment(walk, packet)))
		return SIGHT_OPAQUE;
	return SIGHT_CLEAR;
}

/* Leaves the packet at its innermost layer. */
static enum sight walk_tunnels(struct layer_walk *walk, struct wire_packet *packet)
{
	enum sight sight = SIGHT_CLEAR;

	for (;;) {
		/* The rest of a tunnel's datagram is in other fragments. */
		const bool partial = packet->fragment;

		visit_layer(walk, packet);
		if (!wire_unwrap(packet))
			return judge_innermost(walk, packet) ?: sight;
		if (partial)
			sight = SIGHT_OPAQUE;
	}
}

static bool may_hide_ipoib(const struct wire_packet *packet)
{
	return packet->lrh && packet->bth && opcodes[packet->bth->opcode].verb == VERB_SEND &&
	       packet->payload.captured < MIN(packet->payload.length, IPOIB_ADDRESSES_END);
}

enum sight walk_layers(struct layer_walk *walk, const struct record *record)
{
	struct wire_packet packet, inner;
	enum sight sight;

	wire_decode_outermost(record->link, record->bytes, &packet);
	sight = walk_tunnels(walk, &packet);
	if (wire_decode_ipoib(&packet, &inner))
		sight = walk_tunnels(walk, &inner) ?: sight;
	return may_hide_ipoib(&packet) ? SIGHT_CUT : sight;
}
