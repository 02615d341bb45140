/* SPDX-License-Identifier: BSD-3-Clause */
/* What the decoder's layers share. Each takes its header from the front of packet->payload. */
#ifndef WIRE_LAYERS_H
#define WIRE_LAYERS_H

#include "base/util.h"
#include "wire/packet.h"

/* Takes a header, or notes why it is not there. */
static inline const void *pull(struct wire_packet *packet, uint32_t size)
{
	struct span *rest = &packet->payload;
	const uint8_t *header = rest->data;

	if (unlikely(size > rest->captured)) {
		packet->malformed |= size > rest->length;
		packet->cut = !packet->malformed;
		rest->length -= MIN(size, rest->length);
		rest->captured = 0;
		return NULL;
	}
	*rest = (struct span){ header + size, rest->captured - size, rest->length - size };
	return header;
}

#define PULL(packet, type) ((const struct type *)pull(packet, sizeof(struct type)))

/* Applies a header's own length field, which leaves out the link's padding. */
static inline void limit(struct wire_packet *packet, uint32_t length)
{
	packet->malformed |= length > packet->payload.length;
	packet->payload.length = MIN(packet->payload.length, length);
	packet->payload.captured = MIN(packet->payload.captured, length);
}

static inline void set_addresses(struct wire_packet *packet, enum address_kind kind,
				 const void *source, const void *destination)
{
	packet->address_kind = kind;
	packet->source = source;
	packet->destination = destination;
}

void decode_network(struct wire_packet *packet);
void decode_infiniband(struct wire_packet *packet);
void decode_transport(struct wire_packet *packet);

/* Takes a tunnel's headers, if they come next. Returns the EtherType of what they carry, or 0. */
uint16_t open_tunnel(struct wire_packet *packet, struct wrapping *wrapping);

/* By its first byte: the EtherType of IPv4 or IPv6, or 0. */
static inline uint16_t type_of_ip(struct span bytes)
{
	const uint32_t version = bytes.captured ? *bytes.data >> 4 : 0;

	return version == 4 ? ETHERTYPE_IP : version == 6 ? ETHERTYPE_IPV6 : 0;
}

#endif
