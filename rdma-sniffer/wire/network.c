// SPDX-License-Identifier: BSD-3-Clause
/* What follows an EtherType, as far as UDP and TCP; and InfiniBand's LRH and GRH. */
#include <netinet/in.h>

#include "wire/layers.h"

static void limit_network(struct wire_packet *packet, uint32_t length)
{
	packet->network_end = (uint32_t)(packet->payload.data - packet->frame.data) + length;
	limit(packet, length);
}

static bool decode_ipv4_header(struct wire_packet *packet)
{
	const struct ipv4_header *ip = PULL(packet, ipv4_header);
	uint32_t size, length;

	if (!ip)
		return false;
	size = (ip->version_length & 0xfU) * 4;
	/* Segmentation offload may leave the length 0. */
	length = ip->length ? be16toh(ip->length) : packet->payload.length + (uint32_t)sizeof(*ip);
	if (ip->version_length >> 4 != 4 || size < sizeof(*ip) || length < size) {
		packet->malformed = true;
		return false;
	}
	packet->ipv4 = ip;
	packet->traffic_class = ip->traffic_class;
	packet->protocol = ip->protocol;
	packet->fragment = be16toh(ip->fragment) & (IPV4_OFFSET_MASK | IPV4_MORE_FRAGMENTS);
	set_addresses(packet, ADDRESS_IPV4, ip->source, ip->destination);
	limit_network(packet, length - (uint32_t)sizeof(*ip));
	return pull(packet, size - (uint32_t)sizeof(*ip)) &&
	       !(be16toh(ip->fragment) & IPV4_OFFSET_MASK);
}

static bool decode_ipv6_header(struct wire_packet *packet)
{
	const struct ipv6_header *ip = PULL(packet, ipv6_header);

	if (!ip)
		return false;
	packet->ipv6 = ip;
	packet->traffic_class = (uint8_t)(be32toh(ip->version_class_flow) >> IPV6_CLASS_SHIFT);
	packet->protocol = ip->protocol;
	if (!packet->lrh)
		set_addresses(packet, ADDRESS_IPV6, ip->source, ip->destination);
	if (ip->payload_length)
		limit_network(packet, be16toh(ip->payload_length));
	return true;
}

void decode_infiniband(struct wire_packet *packet)
{
	const struct lrh *lrh = PULL(packet, lrh);
	uint32_t length;

	packet->kind = WIRE_INFINIBAND;
	if (!lrh)
		return;
	packet->lrh = lrh;
	set_addresses(packet, ADDRESS_LID, (const uint8_t *)lrh + offsetof(struct lrh, source),
		      (const uint8_t *)lrh + offsetof(struct lrh, destination));
	length = (be16toh(lrh->words) & LRH_WORDS_MASK) * 4;
	limit(packet, length - MIN(length, (uint32_t)sizeof(*lrh)));
	if ((lrh->level_next & LRH_NEXT_MASK) == LRH_NEXT_BTH ||
	    ((lrh->level_next & LRH_NEXT_MASK) == LRH_NEXT_GRH && decode_ipv6_header(packet)))
		decode_transport(packet);
}

static void decode_ports(struct wire_packet *packet)
{
	if (packet->protocol == IPPROTO_UDP && (packet->udp = PULL(packet, udp_header))) {
		if (be16toh(packet->udp->destination) == ROCE_PORT) {
			packet->kind = WIRE_ROCE_V2;
			decode_transport(packet);
		}
	} else if (packet->protocol == IPPROTO_TCP && (packet->tcp = PULL(packet, tcp_header))) {
		const uint32_t size = (packet->tcp->words >> 4) * 4U;

		if (size < sizeof(struct tcp_header))
			packet->malformed = true;
		else
			pull(packet, size - (uint32_t)sizeof(struct tcp_header));
	}
}

void decode_network(struct wire_packet *packet)
{
	switch (packet->ethertype) {
	case ETHERTYPE_IP:
	case ETHERTYPE_IPV6:
		packet->kind = WIRE_IP;
		if (packet->ethertype == ETHERTYPE_IP ? decode_ipv4_header(packet)
						      : decode_ipv6_header(packet))
			decode_ports(packet);
		break;
	case ETHERTYPE_ROCE_V1:
		packet->kind = WIRE_ROCE_V1;
		if (decode_ipv6_header(packet))
			decode_transport(packet);
		break;
	case ETHERTYPE_ARP:
		packet->kind = WIRE_ARP;
		break;
	case ETHERTYPE_CONTROL:
		packet->kind = WIRE_PAUSE;
		break;
	default:
		break;
	}
}

static enum mirror_kind decode_erspan(struct wire_packet *packet)
{
	const struct gre_header *gre = (const void *)packet->payload.data;
	const struct erspan_3_header *third;
	const struct erspan_header *second;
	uint32_t flags, options;

	if (packet->payload.captured < sizeof(*gre) ||
	    (be16toh(gre->type) != ETHERTYPE_ERSPAN_2 && be16toh(gre->type) != ETHERTYPE_ERSPAN_3))
		return MIRROR_NONE;
	flags = be16toh(gre->flags);
	options = (uint32_t)__builtin_popcount(flags & (GRE_CHECKSUM | GRE_KEY | GRE_SEQUENCE));
	if (!pull(packet, (uint32_t)sizeof(*gre) + 4 * options))
		return MIRROR_NONE;
	if (be16toh(gre->type) == ETHERTYPE_ERSPAN_2 && !(flags & GRE_SEQUENCE))
		return MIRROR_ERSPAN_1;
	third = (const void *)(second = PULL(packet, erspan_header));
	if (!second)
		return MIRROR_NONE;
	packet->mirror_id = be16toh(second->class_session) & ERSPAN_SESSION_MASK;
	if (be16toh(gre->type) == ETHERTYPE_ERSPAN_2)
		return MIRROR_ERSPAN_2;
	if (!pull(packet, sizeof(*third) - sizeof(*second)) ||
	    be16toh(third->flags) & ERSPAN_FRAME_TYPE_MASK ||
	    !pull(packet, be16toh(third->flags) & ERSPAN_HAS_SUBHEADER ? ERSPAN_SUBHEADER_SIZE : 0))
		return MIRROR_NONE;
	return MIRROR_ERSPAN_3;
}

enum mirror_kind decode_mirror(struct wire_packet *packet)
{
	const struct vxlan_header *vxlan;

	if (packet->protocol == IPPROTO_GRE &&
	    !(packet->ipv4 && be16toh(packet->ipv4->fragment) & IPV4_OFFSET_MASK))
		return decode_erspan(packet);
	if (!packet->udp || be16toh(packet->udp->destination) != VXLAN_PORT ||
	    !(vxlan = PULL(packet, vxlan_header)))
		return MIRROR_NONE;
	packet->mirror_id = be32toh(vxlan->network) >> 8;
	return MIRROR_VXLAN;
}
