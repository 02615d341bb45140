// SPDX-License-Identifier: BSD-3-Clause
/* InfiniBand's own headers, which RoCE shares from the BTH on. */
#include "wire/layers.h"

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

void decode_transport(struct wire_packet *packet)
{
	struct span *rest = &packet->payload;
	uint32_t trailer;

	packet->bth = PULL(packet, bth);
	if (!packet->bth)
		return;
	for (uint32_t left = opcodes[packet->bth->opcode].fields; left; left &= left - 1) {
		const int field = __builtin_ctz(left);
		const struct field_format *format = &field_formats[field];
		const uint8_t *bytes = pull(packet, format->size);

		if (bytes) {
			packet->values[field] = wire_number(bytes + format->reserved,
							    format->size - format->reserved);
			packet->fields |= 1U << field;
		}
	}
	trailer = (packet->bth->flags >> BTH_PAD_SHIFT & 3U) + ICRC_SIZE;
	packet->malformed |= rest->length < trailer;
	if (!packet->malformed && rest->captured == rest->length)
		packet->icrc = rest->data + rest->length - ICRC_SIZE;
	limit(packet, rest->length - MIN(trailer, rest->length));
}
