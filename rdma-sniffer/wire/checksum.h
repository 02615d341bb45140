/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef WIRE_CHECKSUM_H
#define WIRE_CHECKSUM_H

#include "wire/headers.h"

/* What its checksum field should hold. The whole header, options included, must be there. */
static inline __be16 ipv4_checksum(const struct ipv4_header *ip)
{
	const uint8_t *bytes = (const void *)ip;
	const size_t size = (size_t)(bytes[0] & 0xf) * 4;
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i += 2)
		if (i != offsetof(struct ipv4_header, checksum))
			sum += (uint32_t)(bytes[i] << 8 | bytes[i + 1]);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return htobe16((uint16_t) ~(sum + (sum >> 16)));
}

#endif
