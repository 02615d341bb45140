// SPDX-License-Identifier: BSD-3-Clause
/* The BTH and what follows it, which RoCE and InfiniBand share. */
#include "wire/layers.h"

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
	/* RoCE defines no ICRC over IPv6 extension headers. */
	if (!packet->malformed && !packet->extended && rest->captured == rest->length)
		packet->icrc = rest->data + rest->length - ICRC_SIZE;
	limit(packet, rest->length - MIN(trailer, rest->length));
}
