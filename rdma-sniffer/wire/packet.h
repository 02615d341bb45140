/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one decoder. It allocates nothing and reads nothing past the captured bytes. A header's
 * pointer is set only if the whole header was captured.
 */
#ifndef WIRE_PACKET_H
#define WIRE_PACKET_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/headers.h"
#include "wire/opcode.h"

/* What is left of a packet: how much is here, and how much there was. */
struct span {
	const uint8_t *data;
	uint32_t captured;
	uint32_t length;
};

enum wire_kind {
	WIRE_UNKNOWN_LINK,
	WIRE_OTHER, /* see the EtherType */
	WIRE_ARP,
	WIRE_PAUSE,
	WIRE_IP,
	WIRE_ROCE_V2,
	WIRE_ROCE_V1,
	WIRE_INFINIBAND,
};

/* The value is the address's size. */
enum address_kind {
	ADDRESS_NONE = 0,
	ADDRESS_LID = 2,
	ADDRESS_IPV4 = 4,
	ADDRESS_MAC = 6,
	ADDRESS_IPV6 = 16, /* or a GID */
};

enum tunnel {
	TUNNEL_ERSPAN_1,
	TUNNEL_ERSPAN_2,
	TUNNEL_ERSPAN_3,
	TUNNEL_GRE,
	TUNNEL_GRETAP,
	TUNNEL_VXLAN,
	TUNNEL_GENEVE,
	TUNNEL_IP,
	TUNNEL_SRV6,
	TUNNEL_MPLS,
	TUNNEL_TZSP,
	TUNNELS,
};

extern const struct tunnel_name {
	const char *name;
	const char *id; /* what its number is called, or NULL if it has none */
} tunnel_names[TUNNELS];

struct wrapping {
	enum tunnel tunnel;
	uint32_t id;
};

#define MAX_WRAPPINGS 8

/* A tunnelled or mirrored packet is described as the innermost one. */
struct wire_packet {
	enum wire_kind kind;
	bool cut;	/* the capture ends inside a header */
	bool malformed; /* the packet itself does */
	bool shortened; /* by a switch; its lengths here are those that its IP header gives */
	bool opaque;	/* it is a tunnel that cannot be looked into */

	struct span frame;	 /* inside any tunnel's headers */
	const uint8_t *ethernet; /* its header, if the frame has one */

	uint16_t ethertype;
	uint16_t tag_count;
	uint16_t tags[2]; /* the outermost */

	/* The innermost of MAC, IP and RoCE v1's GID; on InfiniBand, always the LID. */
	enum address_kind address_kind;
	const uint8_t *source;
	const uint8_t *destination;

	const struct erf_header *erf;
	const struct lrh *lrh;
	const struct ipv4_header *ipv4;
	const struct ipv6_header *ipv6; /* or a GRH */
	uint32_t network_end;		/* where that header says it ends in the frame */
	uint8_t traffic_class;
	uint8_t protocol;
	bool extended; /* IPv6 extension headers came before that */
	bool routed;   /* one of them was a segment routing header */
	bool fragment;
	bool later_fragment;
	uint32_t fragment_id;
	const struct udp_header *udp;
	const struct tcp_header *tcp;
	const struct bth *bth;

	/* After the last header. An RDMA payload's length leaves out padding and CRCs. */
	struct span payload;
	const uint8_t *icrc; /* NULL if it was not captured */

	uint32_t depth;	 /* of tunnels */
	uint32_t fields; /* which of the values were captured */
	uint64_t values[FIELDS];
	struct wrapping wrappings[MAX_WRAPPINGS]; /* the outermost first */
};

/* `link` is a DLT_ value. */
void wire_decode(int link, struct span bytes, struct wire_packet *packet);

bool wire_knows_link(int link);

/* The same, a layer at a time: the outermost, and then the next while there is one. */
void wire_decode_outermost(int link, struct span bytes, struct wire_packet *packet);
bool wire_unwrap(struct wire_packet *packet);

/* Of an innermost layer: whether it is of a kind that carries no other packet. */
bool wire_is_understood(const struct wire_packet *packet);

/* Decodes the IP or ARP packet in an InfiniBand payload, if that is what it looks like. */
bool wire_decode_ipoib(const struct wire_packet *outer, struct wire_packet *inner);

static inline bool wire_is_rdma(const struct wire_packet *packet)
{
	return packet->kind >= WIRE_ROCE_V2;
}

static inline bool wire_has(const struct wire_packet *packet, enum field field)
{
	return packet->fields >> field & 1;
}

static inline bool wire_goes_to_port(const struct wire_packet *packet, uint16_t port)
{
	return packet->udp && be16toh(packet->udp->destination) == port;
}

/* Multipath Reliable Connection: RoCE's headers, with opcodes of its own. It is only named. */
static inline bool wire_is_mrc(const struct wire_packet *packet)
{
	const bool other_port =
		wire_goes_to_port(packet, MRC_OTHER_PORT) && packet->payload.captured;

	return (packet->kind == WIRE_ROCE_V2 && packet->bth &&
		opcode_is_mrc(packet->bth->opcode)) ||
	       (other_port && opcode_is_mrc(*packet->payload.data));
}

/* That of a plain ACK, if the packet has none. */
static inline uint32_t wire_syndrome(const struct wire_packet *packet)
{
	return wire_has(packet, FIELD_SYNDROME) ? (uint32_t)packet->values[FIELD_SYNDROME] : 0;
}

/* Congestion met on the way: the ECN field's CE, or InfiniBand's FECN. */
static inline bool wire_is_marked(const struct wire_packet *packet)
{
	return (packet->traffic_class & ECN_MASK) == ECN_MARKED ||
	       (packet->bth && be32toh(packet->bth->congestion_qp) & BTH_FECN);
}

static inline uint64_t wire_number(const uint8_t *bytes, uint32_t size)
{
	uint64_t value = 0;

	for (uint32_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

#endif
