// SPDX-License-Identifier: BSD-3-Clause
/* Tunnels and mirrors: which can be opened and how, and which packets carry no other. */
#include <netinet/in.h>
#include <string.h>

#include "wire/layers.h"

/* The C library's headers of RHEL 8 lack these. */
#define PROTOCOL_OSPF 89
#define PROTOCOL_VRRP 112
#define PROTOCOL_ETHERNET 143

const struct tunnel_name tunnel_names[TUNNELS] = {
	[TUNNEL_ERSPAN_1] = { "ERSPAN I", NULL },
	[TUNNEL_ERSPAN_2] = { "ERSPAN II", "session" },
	[TUNNEL_ERSPAN_3] = { "ERSPAN III", "session" },
	[TUNNEL_GRE] = { "GRE", NULL },
	[TUNNEL_GRETAP] = { "GRETAP", NULL },
	[TUNNEL_VXLAN] = { "VXLAN", "vni" },
	[TUNNEL_GENEVE] = { "Geneve", "vni" },
	[TUNNEL_IP] = { "IP", NULL },
	[TUNNEL_SRV6] = { "SRv6", NULL },
	[TUNNEL_MPLS] = { "MPLS", "label" },
	[TUNNEL_TZSP] = { "TZSP", NULL },
};

static uint16_t open_erspan_2(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct erspan_header *header = PULL(packet, erspan_header);

	if (!header)
		return 0;
	*wrapping = (struct wrapping){ TUNNEL_ERSPAN_2,
				       be16toh(header->class_session) & ERSPAN_SESSION_MASK };
	return ETH_P_TEB;
}

static uint16_t open_erspan_3(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct erspan_3_header *header = PULL(packet, erspan_3_header);

	if (!header || be16toh(header->flags) & ERSPAN_FRAME_TYPE_MASK ||
	    (be16toh(header->flags) & ERSPAN_HAS_SUBHEADER && !pull(packet, ERSPAN_SUBHEADER_SIZE)))
		return 0;
	*wrapping = (struct wrapping){ TUNNEL_ERSPAN_3,
				       be16toh(header->base.class_session) & ERSPAN_SESSION_MASK };
	return ETH_P_TEB;
}

static uint16_t open_gre(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct gre_header *gre = PULL(packet, gre_header);
	const uint32_t flags = gre ? be16toh(gre->flags) : 0;
	const int options = __builtin_popcount(flags & (GRE_CHECKSUM | GRE_KEY | GRE_SEQUENCE));

	if (!gre || flags & GRE_UNSUPPORTED || !pull(packet, 4 * (uint32_t)options))
		return 0;
	switch (be16toh(gre->type)) {
	case ETHERTYPE_ERSPAN_2:
		wrapping->tunnel = TUNNEL_ERSPAN_1;
		return flags & GRE_SEQUENCE ? open_erspan_2(packet, wrapping) : ETH_P_TEB;
	case ETHERTYPE_ERSPAN_3:
		return open_erspan_3(packet, wrapping);
	case ETH_P_TEB:
		wrapping->tunnel = TUNNEL_GRETAP;
		return ETH_P_TEB;
	default:
		wrapping->tunnel = TUNNEL_GRE;
		return be16toh(gre->type);
	}
}

static uint16_t open_vxlan(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct vxlan_header *header = PULL(packet, vxlan_header);

	if (!header)
		return 0;
	*wrapping = (struct wrapping){ TUNNEL_VXLAN, be32toh(header->network) >> 8 };
	return ETH_P_TEB;
}

static uint16_t open_geneve(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct geneve_header *header = PULL(packet, geneve_header);

	if (!header || header->version_options & ~GENEVE_OPTIONS_MASK ||
	    !pull(packet, 4U * header->version_options))
		return 0;
	*wrapping = (struct wrapping){ TUNNEL_GENEVE, be32toh(header->network) >> 8 };
	return be16toh(header->type);
}

static uint16_t open_ip(struct wire_packet *packet, struct wrapping *wrapping)
{
	wrapping->tunnel = packet->routed ? TUNNEL_SRV6 : TUNNEL_IP;
	if (packet->protocol == PROTOCOL_ETHERNET)
		return ETH_P_TEB;
	return packet->protocol == IPPROTO_IPIP ? ETHERTYPE_IP : ETHERTYPE_IPV6;
}

/* Nothing names what the labels carry: IP shows its version, and a pseudowire a word of zeros. */
static uint16_t open_mpls(struct wire_packet *packet, struct wrapping *wrapping)
{
	const uint8_t *bytes;
	uint32_t entry = 0;

	while (!(entry & MPLS_BOTTOM)) {
		if (!(bytes = pull(packet, sizeof(entry))))
			return 0;
		entry = (uint32_t)wire_number(bytes, sizeof(entry));
	}
	*wrapping = (struct wrapping){ TUNNEL_MPLS, entry >> MPLS_LABEL_SHIFT };
	if (type_of_ip(packet->payload))
		return type_of_ip(packet->payload);
	bytes = pull(packet, sizeof(entry));
	return bytes && !wire_number(bytes, 2) ? ETH_P_TEB : 0;
}

static uint16_t open_tzsp(struct wire_packet *packet, struct wrapping *wrapping)
{
	const struct tzsp_header *header = PULL(packet, tzsp_header);
	const uint8_t *tag, *length;

	if (!header || be16toh(header->link) != TZSP_ETHERNET)
		return 0;
	wrapping->tunnel = TUNNEL_TZSP;
	while ((tag = pull(packet, 1)) && *tag != TZSP_END)
		if (*tag != TZSP_PADDING && (!(length = pull(packet, 1)) || !pull(packet, *length)))
			return 0;
	return tag ? ETH_P_TEB : 0;
}

enum carrier {
	BY_ETHERTYPE,
	BY_PROTOCOL,
	BY_UDP_PORT,
	BY_TCP_PORT,
};

/* Those without a way to open them are known only so that an audit can doubt them. */
static const struct sign {
	enum carrier carrier;
	uint16_t number;
	uint16_t (*open)(struct wire_packet *packet, struct wrapping *wrapping);
} signs[] = {
	{ BY_PROTOCOL, IPPROTO_GRE, open_gre },
	{ BY_PROTOCOL, IPPROTO_IPIP, open_ip },
	{ BY_PROTOCOL, IPPROTO_IPV6, open_ip },
	{ BY_PROTOCOL, PROTOCOL_ETHERNET, open_ip },
	{ BY_PROTOCOL, IPPROTO_MPLS, open_mpls },
	{ BY_ETHERTYPE, ETH_P_MPLS_UC, open_mpls },
	{ BY_ETHERTYPE, ETH_P_MPLS_MC, open_mpls },
	{ BY_UDP_PORT, VXLAN_PORT, open_vxlan },
	{ BY_UDP_PORT, 8472, open_vxlan }, /* Linux's default */
	{ BY_UDP_PORT, 6081, open_geneve },
	{ BY_UDP_PORT, 37008, open_tzsp },
	{ BY_UDP_PORT, 4754, open_gre },
	{ BY_UDP_PORT, 6635, open_mpls },
	{ BY_UDP_PORT, 1000, NULL },  /* PSP */
	{ BY_UDP_PORT, 1194, NULL },  /* OpenVPN */
	{ BY_TCP_PORT, 1194, NULL },  /* likewise */
	{ BY_UDP_PORT, 1701, NULL },  /* L2TP */
	{ BY_UDP_PORT, 2152, NULL },  /* GTP-U */
	{ BY_UDP_PORT, 3544, NULL },  /* Teredo */
	{ BY_UDP_PORT, 4341, NULL },  /* LISP */
	{ BY_UDP_PORT, 4500, NULL },  /* ESP in UDP */
	{ BY_TCP_PORT, 4500, NULL },  /* and in TCP */
	{ BY_UDP_PORT, 4755, NULL },  /* GRE in DTLS */
	{ BY_UDP_PORT, 4790, NULL },  /* VXLAN-GPE */
	{ BY_UDP_PORT, 5247, NULL },  /* CAPWAP */
	{ BY_UDP_PORT, 6080, NULL },  /* GUE */
	{ BY_UDP_PORT, 6636, NULL },  /* MPLS in DTLS */
	{ BY_TCP_PORT, 7471, NULL },  /* STT */
	{ BY_UDP_PORT, 51820, NULL }, /* WireGuard */
};

/* A tunnel that can be opened goes to its port both ways. The others answer from theirs. */
static bool has_port(const struct sign *sign, __be16 source, __be16 destination)
{
	return be16toh(destination) == sign->number ||
	       (!sign->open && be16toh(source) == sign->number);
}

static bool shows(const struct wire_packet *packet, const struct sign *sign)
{
	switch (sign->carrier) {
	case BY_ETHERTYPE:
		return packet->ethertype == sign->number;
	case BY_PROTOCOL:
		return packet->kind == WIRE_IP && packet->protocol == sign->number;
	case BY_UDP_PORT:
		return packet->udp && has_port(sign, packet->udp->source, packet->udp->destination);
	default:
		return packet->tcp && has_port(sign, packet->tcp->source, packet->tcp->destination);
	}
}

uint16_t open_tunnel(struct wire_packet *packet, struct wrapping *wrapping)
{
	for (const struct sign *sign = signs; sign < signs + ARRAY_SIZE(signs); sign++) {
		if (!shows(packet, sign))
			continue;
		packet->opaque = true;
		if (!sign->open || packet->later_fragment || packet->cut ||
		    packet->depth == MAX_WRAPPINGS)
			return 0;
		return sign->open(packet, wrapping);
	}
	return 0;
}

static bool is_among(uint16_t number, const uint16_t *numbers)
{
	while (*numbers && *numbers != number)
		numbers++;
	return *numbers;
}

/* An 802.3 frame has a length in place of an EtherType. Switches use them among themselves. */
static bool is_switch_control(struct span llc)
{
	static const uint8_t spanning_tree[] = { 0x42, 0x42, 0x03 }, is_is[] = { 0xfe, 0xfe, 0x03 },
			     cisco[] = { 0xaa, 0xaa, 0x03, 0x00, 0x00, 0x0c };

	return llc.captured >= sizeof(cisco) &&
	       (!memcmp(llc.data, spanning_tree, sizeof(spanning_tree)) ||
		!memcmp(llc.data, is_is, sizeof(is_is)) || !memcmp(llc.data, cisco, sizeof(cisco)));
}

bool wire_is_understood(const struct wire_packet *packet)
{
	static const uint16_t ethertypes[] = { ETH_P_SLOW,
					       ETH_P_PAE,
					       ETH_P_1588,
					       ETH_P_FIP,
					       ETH_P_MVRP,
					       ETHERTYPE_LOOPBACK,
					       0x88cc /* LLDP */,
					       0x8902 /* CFM */,
					       0x0842 /* Wake-on-LAN */,
					       0 };
	static const uint16_t protocols[] = {
		IPPROTO_TCP,  IPPROTO_UDP,  IPPROTO_ICMP,  IPPROTO_ICMPV6, IPPROTO_IGMP,
		IPPROTO_SCTP, IPPROTO_NONE, PROTOCOL_OSPF, PROTOCOL_VRRP,  0
	};

	if (packet->opaque)
		return false;
	switch (packet->kind) {
	case WIRE_UNKNOWN_LINK:
		return false;
	case WIRE_OTHER:
		return packet->ethertype < ETH_P_802_3_MIN
			       ? is_switch_control(packet->payload)
			       : is_among(packet->ethertype, ethertypes);
	case WIRE_IP:
		return (packet->ipv4 || packet->ipv6) && is_among(packet->protocol, protocols);
	case WIRE_INFINIBAND:
		/* A raw packet has no BTH, and may be a mirror's wrapping. */
		return packet->bth;
	default:
		return true;
	}
}
