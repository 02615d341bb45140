// SPDX-License-Identifier: BSD-3-Clause
/* The BTH and what follows it, which RoCE and InfiniBand share. */
#include <string.h>

#include "wire/layers.h"

/* One load, whatever the size. The BTH lies before every field, so it stays inside the packet. */
static uint64_t number_ending_at(const uint8_t *end, uint32_t size)
{
	uint64_t word;

	memcpy(&word, end - sizeof(word), sizeof(word));
	return be64toh(word) & UINT64_MAX >> (64 - 8 * size);
}

static void skip_dc_header(struct wire_packet *packet)
{
	const bool is_short = packet->bth->opcode == OPCODE_DC_ACK &&
			      packet->payload.length < DC_HEADER_SIZE + AETH_SIZE + ICRC_SIZE;

	pull(packet, is_short ? SHORT_DC_HEADER_SIZE : DC_HEADER_SIZE);
}

void decode_transport(struct wire_packet *packet)
{
	struct span *rest = &packet->payload;
	uint32_t trailer;

	packet->bth = PULL(packet, bth);
	if (!packet->bth)
		return;
	if (unlikely(transport_of(packet->bth->opcode) == TRANSPORT_DC))
		skip_dc_header(packet);
	for (uint32_t left = opcodes[packet->bth->opcode].fields; left; left &= left - 1) {
		const int field = __builtin_ctz(left);
		const struct field_format *format = &field_formats[field];
		const uint8_t *bytes = pull(packet, format->size);

		if (bytes) {
			packet->values[field] = number_ending_at(bytes + format->size,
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
