// SPDX-License-Identifier: BSD-3-Clause
/* What follows an EtherType, as far as UDP and TCP; and InfiniBand's LRH and GRH. */
#include <netinet/in.h>

#include "wire/layers.h"

/* A switch that mirrors only the start of a frame leaves the IP header's length as it was. */
static void limit_network(struct wire_packet *packet, uint32_t length)
{
	packet->network_end = (uint32_t)(packet->payload.data - packet->frame.data) + length;
	if (unlikely(length > packet->payload.length) && !packet->lrh) {
		packet->shortened = true;
		packet->payload.length = length;
		packet->frame.length = packet->network_end;
	}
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
	packet->later_fragment = be16toh(ip->fragment) & IPV4_OFFSET_MASK;
	packet->fragment_id = be16toh(ip->id);
	set_addresses(packet, ADDRESS_IPV4, ip->source, ip->destination);
	limit_network(packet, length - (uint32_t)sizeof(*ip));
	return pull(packet, size - (uint32_t)sizeof(*ip)) && !packet->later_fragment;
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

static bool is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT;
}

/* The first of the segments is where the packet goes in the end. */
static void take_route(struct wire_packet *packet, const struct ipv6_extension *header,
		       const uint8_t *segments)
{
	packet->routed = header->routing_type == IPV6_SEGMENT_ROUTING && header->length >= 2;
	if (packet->routed)
		packet->destination = segments;
	else
		packet->opaque |= header->segments_left != 0;
}

static bool decode_extensions(struct wire_packet *packet)
{
	while (unlikely(is_extension(packet->protocol))) {
		const struct ipv6_extension *header = PULL(packet, ipv6_extension);
		const uint8_t *rest;

		if (!header)
			return false;
		if (packet->protocol == IPPROTO_FRAGMENT) {
			packet->fragment = true;
			packet->later_fragment = be16toh(header->fragment) & IPV6_OFFSET_MASK;
			packet->fragment_id = be32toh(header->id);
		} else if (!(rest = pull(packet, 8U * header->length))) {
			return false;
		} else if (packet->protocol == IPPROTO_ROUTING) {
			take_route(packet, header, rest);
		}
		packet->extended = true;
		packet->protocol = header->protocol;
		if (packet->later_fragment)
			return false;
	}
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
		/* If the two lengths disagree, one is wrong, and the frame may well be whole. */
		if (unlikely(packet->shortened) && !packet->fragment)
			packet->malformed |= be16toh(packet->udp->length) !=
					     sizeof(*packet->udp) + packet->payload.length;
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
		if (packet->ethertype == ETHERTYPE_IP
			    ? decode_ipv4_header(packet)
			    : decode_ipv6_header(packet) && decode_extensions(packet))
			decode_ports(packet);
		break;
	case ETHERTYPE_ROCE_V1:
		packet->kind = WIRE_ROCE_V1;
		if (decode_ipv6_header(packet))
			decode_transport(packet);
		break;
	case ETHERTYPE_ARP:
	case ETHERTYPE_REVARP:
		packet->kind = WIRE_ARP;
		break;
	case ETHERTYPE_CONTROL:
		packet->kind = WIRE_PAUSE;
		break;
	default:
		break;
	}
}
