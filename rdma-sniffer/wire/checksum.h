/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef WIRE_CHECKSUM_H
#define WIRE_CHECKSUM_H

#include <stdbool.h>
#include <string.h>

#include "wire/headers.h"

/* Modulo 65,535 this is the ones' complement sum, whatever the words' size and byte order (RFC
 * 1071). */
static inline uint64_t sum_of_words(const void *bytes, size_t size)
{
	uint64_t sum = 0;

#pragma GCC unroll 5
	for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, (const uint8_t *)bytes + at, sizeof(word));
		sum += word;
	}
	return sum;
}

/* What its checksum field should hold. The whole header, options included, must be there. */

static inline __be16 ipv4_checksum(const struct ipv4_header *ip)
{
	const size_t size = (size_t)(ip->version_length & 0xf) * 4;
	/* Adding a number's complement takes it out of the sum. */
	const uint64_t sum = sum_of_words(ip, size) + (uint16_t)~ip->checksum;

	return (__be16) ~(sum % UINT16_MAX ?: UINT16_MAX);
}

/* Of a header with no options. */
static inline bool plain_ipv4_checksum_is_right(const struct ipv4_header *ip)
{
	return sum_of_words(ip, sizeof(*ip)) % UINT16_MAX == 0;
}

#endif
