// SPDX-License-Identifier: BSD-3-Clause
/* Link types, VLAN tags, and going inside a mirror. */
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <string.h>

#include "wire/layers.h"

static void begin(struct wire_packet *packet, struct span bytes)
{
	const size_t size = offsetof(struct wire_packet, values), third = size / 3;

	/* Compilers clear short runs with a few stores, and one this long with a slow loop. */
	memset(packet, 0, third);
	packet->kind = WIRE_OTHER;
	memset((uint8_t *)packet + third, 0, third);
	memset((uint8_t *)packet + 2 * third, 0, size - 2 * third);
	packet->frame.data = packet->payload.data = bytes.data;
	packet->frame.captured = packet->payload.captured = bytes.captured;
	packet->frame.length = packet->payload.length = MAX(bytes.length, bytes.captured);
}

static bool is_tag(uint16_t type)
{
	static const uint16_t types[] = VLAN_TYPES;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (type == types[i])
			return true;
	return false;
}

/* For any link header that holds an EtherType. */
static const uint8_t *decode_typed(struct wire_packet *packet, uint32_t size, uint32_t type_offset)
{
	const uint8_t *header = pull(packet, size);

	if (!header)
		return NULL;
	packet->ethertype = (uint16_t)wire_number(header + type_offset, 2);
	for (const struct vlan_tag *tag;
	     is_tag(packet->ethertype) && (tag = PULL(packet, vlan_tag));) {
		if (packet->tag_count < ARRAY_SIZE(packet->tags))
			packet->tags[packet->tag_count++] = be16toh(tag->control);
		packet->ethertype = be16toh(tag->type);
	}
	decode_network(packet);
	return header;
}

static void decode_ethernet(struct wire_packet *packet)
{
	const uint8_t *header =
		decode_typed(packet, ETH_HLEN, offsetof(struct ether_header, ether_type));

	if (header && !packet->address_kind)
		set_addresses(packet, ADDRESS_MAC, header + ETH_ALEN, header);
}

static void decode_erf(struct wire_packet *packet)
{
	packet->erf = PULL(packet, erf_header);
	if (!packet->erf)
		return;
	for (const uint8_t *type = &packet->erf->type; *type & ERF_EXTENDED;)
		if (!(type = pull(packet, ERF_EXTENSION_SIZE)))
			return;
	if ((packet->erf->type & ~ERF_EXTENDED) != ERF_INFINIBAND) {
		packet->kind = WIRE_UNKNOWN_LINK;
		return;
	}
	/* Some writers put only the record's length in the file's own header. */
	packet->payload.length = be16toh(packet->erf->wire_length);
	packet->payload.captured = MIN(packet->payload.captured, packet->payload.length);
	packet->frame = packet->payload;
	decode_infiniband(packet);
}

static void decode_link(int link, struct wire_packet *packet)
{
	switch (link) {
	case DLT_EN10MB:
		decode_ethernet(packet);
		break;
	case DLT_LINUX_SLL:
		decode_typed(packet, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol));
		break;
	case DLT_LINUX_SLL2:
		decode_typed(packet, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol));
		break;
	case DLT_IPOIB:
		decode_typed(packet, IPOIB_PSEUDO_HEADER_SIZE + sizeof(struct ipoib_header),
			     IPOIB_PSEUDO_HEADER_SIZE);
		break;
	case DLT_ERF:
		decode_erf(packet);
		break;
	case DLT_INFINIBAND:
		decode_infiniband(packet);
		break;
	default:
		packet->kind = WIRE_UNKNOWN_LINK;
	}
}

static void decode_mirrored(struct wire_packet *packet, enum mirror_kind mirror, struct span bytes)
{
	const uint32_t id = packet->mirror_id;

	begin(packet, bytes);
	packet->mirror = mirror;
	packet->mirror_id = id;
	decode_ethernet(packet);
}

void wire_decode(int link, struct span bytes, struct wire_packet *packet)
{
	enum mirror_kind mirror;

	begin(packet, bytes);
	decode_link(link, packet);
	if (likely(packet->kind != WIRE_IP) || !(mirror = decode_mirror(packet)))
		return;
	bytes = packet->payload;
	decode_mirrored(packet, mirror, bytes);
	/* A switch may mirror only the start of a frame, as a snapshot length would. */
	if (packet->network_end > bytes.length && mirror != MIRROR_VXLAN) {
		bytes.length = packet->network_end;
		decode_mirrored(packet, mirror, bytes);
	}
}

/* Nothing in a packet says that its QP is IPoIB's, so the payload must agree with itself. */
bool wire_decode_ipoib(const struct wire_packet *outer, struct wire_packet *inner)
{
	const struct opcode *opcode = outer->bth ? &opcodes[outer->bth->opcode] : NULL;
	const struct ipoib_header *header = (const void *)outer->payload.data;
	struct span bytes = outer->payload;

	if (outer->kind != WIRE_INFINIBAND || !opcode || opcode->verb != VERB_SEND ||
	    !opcode->first || bth_qp(outer->bth) < 2 || bytes.captured < sizeof(*header) ||
	    header->reserved)
		return false;
	/* In connected mode an IP packet goes on in later InfiniBand packets. */
	if (!opcode->last)
		bytes.length = UINT16_MAX + sizeof(*header);
	begin(inner, bytes);
	decode_typed(inner, sizeof(*header), 0);
	inner->frame.length = inner->network_end ? inner->network_end : outer->payload.length;
	inner->frame.captured = MIN(inner->frame.captured, inner->frame.length);
	return !inner->malformed && (inner->kind == WIRE_ARP || inner->ipv4 || inner->ipv6);
}
