// SPDX-License-Identifier: BSD-3-Clause
/* Addresses, and the short lines for what is not RDMA. */
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "render/packet/describe.h"

static void describe_icmp(struct line *line, const struct wire_packet *packet)
{
	static const struct {
		uint8_t protocol;
		uint8_t type;
		const char *name;
	} names[] = {
		{ IPPROTO_ICMP, ICMP_ECHO, "echo request" },
		{ IPPROTO_ICMP, ICMP_ECHOREPLY, "echo reply" },
		{ IPPROTO_ICMP, ICMP_DEST_UNREACH, "unreachable" },
		{ IPPROTO_ICMPV6, ICMP6_ECHO_REQUEST, "echo request" },
		{ IPPROTO_ICMPV6, ICMP6_ECHO_REPLY, "echo reply" },
		{ IPPROTO_ICMPV6, ICMP6_DST_UNREACH, "unreachable" },
		{ IPPROTO_ICMPV6, ND_NEIGHBOR_SOLICIT, "neighbor solicitation" },
		{ IPPROTO_ICMPV6, ND_NEIGHBOR_ADVERT, "neighbor advertisement" },
	};

	put(line, packet->protocol == IPPROTO_ICMP ? "ICMP" : "ICMP6");
	if (!packet->payload.captured || packet->fragment)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].protocol == packet->protocol &&
		    names[i].type == *packet->payload.data) {
			put_format(line, " %s", names[i].name);
			return;
		}
	put_field(line, "type", *packet->payload.data, true);
}

static void describe_ip(struct line *line, const struct wire_packet *packet)
{
	if (packet->tcp) {
		put(line, "TCP [");
		for (uint32_t bit = 0; bit < 8; bit++)
			if (packet->tcp->flags >> bit & 1)
				*line->at++ = "FSRP.UEW"[bit];
		put(line, "]");
	} else if (wire_is_mrc(packet) || wire_goes_to_port(packet, ULTRA_ETHERNET_PORT)) {
		put(line, wire_is_mrc(packet) ? "MRC" : "Ultra Ethernet");
	} else if (packet->protocol == IPPROTO_TCP || packet->protocol == IPPROTO_UDP) {
		put(line, packet->protocol == IPPROTO_TCP ? "TCP" : "UDP");
	} else if (packet->protocol == IPPROTO_ICMP || packet->protocol == IPPROTO_ICMPV6) {
		describe_icmp(line, packet);
	} else {
		put(line, "IP");
		if (packet->ipv4 || packet->ipv6)
			put_field(line, "protocol", packet->protocol, true);
	}
	if (packet->fragment)
		put(line, " fragment");
	put_length(line, packet->payload.length);
}

static void describe_arp(struct line *line, struct span bytes)
{
	const struct arp_header *arp = (const void *)bytes.data;
	const uint8_t *sender;

	put(line, "ARP");
	if (bytes.captured < sizeof(*arp) || arp->protocol_length != ADDRESS_IPV4 ||
	    bytes.captured < sizeof(*arp) + (size_t)2 * (arp->hardware_length + ADDRESS_IPV4))
		return;
	sender = bytes.data + sizeof(*arp) + arp->hardware_length;
	if (be16toh(arp->operation) == ARPOP_REQUEST) {
		put(line, " who-has ");
		put_address(line, ADDRESS_IPV4, sender + ADDRESS_IPV4 + arp->hardware_length);
		put(line, " tell ");
	} else {
		put(line, be16toh(arp->operation) == ARPOP_REPLY ? " reply from " : " from ");
	}
	put_address(line, ADDRESS_IPV4, sender);
}

static void describe_pause(struct line *line, struct span bytes)
{
	const struct pause_frame *pause = (const void *)bytes.data;
	const uint32_t opcode =
		bytes.captured >= offsetof(struct pause_frame, quanta) ? be16toh(pause->opcode) : 0;

	put_colour(line, COLOUR_CONGESTION);
	put(line, opcode == PAUSE_PRIORITY ? "PFC pause"
		  : opcode == PAUSE_PLAIN  ? "pause"
					   : "MAC control");
	put_colour(line, COLOUR_NONE);
	if (opcode == PAUSE_PLAIN)
		put_field(line, "quanta", be16toh(pause->classes), true);
	for (uint32_t i = 0; opcode == PAUSE_PRIORITY && i < 8; i++) {
		if (!(be16toh(pause->classes) >> i & 1))
			continue;
		put_field(line, "priority", i, true);
		if (bytes.captured >=
		    offsetof(struct pause_frame, quanta) + (i + 1) * sizeof(__be16))
			put_field(line, "quanta", be16toh(pause->quanta[i]), true);
	}
}

void describe_other(struct printer *printer, const struct wire_packet *packet)
{
	struct line *line = &printer->line;

	if (packet->kind == WIRE_IP) {
		if (!describe_iwarp(printer, packet))
			describe_ip(line, packet);
	} else if (packet->kind == WIRE_ARP) {
		describe_arp(line, packet->payload);
	} else if (packet->kind == WIRE_PAUSE) {
		describe_pause(line, packet->payload);
	} else {
		put_format(line, packet->ethertype ? "ethertype 0x%04x" : "frame",
			   packet->ethertype);
		put_length(line, packet->frame.length);
	}
}

static void put_end(struct line *line, const struct wire_packet *packet, bool source)
{
	put_address(line, packet->address_kind, source ? packet->source : packet->destination);
	if (packet->kind != WIRE_IP || (!packet->tcp && !packet->udp))
		return;
	put(line, ".");
	if (packet->tcp)
		put_decimal(line, be16toh(source ? packet->tcp->source : packet->tcp->destination));
	else
		put_decimal(line, be16toh(source ? packet->udp->source : packet->udp->destination));
}

void put_ends(struct line *line, const struct wire_packet *packet)
{
	if (!packet->address_kind)
		return;
	put_end(line, packet, true);
	put(line, " > ");
	put_end(line, packet, false);
	put(line, ": ");
}
