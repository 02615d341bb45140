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

enum mirror_kind {
	MIRROR_NONE,
	MIRROR_ERSPAN_1,
	MIRROR_ERSPAN_2,
	MIRROR_ERSPAN_3,
	MIRROR_VXLAN,
};

/* A mirrored packet is described as the frame inside. */
struct wire_packet {
	enum wire_kind kind;
	bool cut;	/* the capture ends inside a header */
	bool malformed; /* the packet itself does */

	enum mirror_kind mirror;
	uint32_t mirror_id; /* session or network */
	struct span frame;  /* inside any mirror's headers */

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
	bool fragment;
	const struct udp_header *udp;
	const struct tcp_header *tcp;
	const struct bth *bth;

	/* After the last header. An RDMA payload's length leaves out padding and CRCs. */
	struct span payload;
	const uint8_t *icrc; /* NULL if it was not captured */

	uint32_t fields; /* which of the values were captured */
	uint64_t values[FIELDS];
};

/* `link` is a DLT_ value. */
void wire_decode(int link, struct span bytes, struct wire_packet *packet);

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
