/* SPDX-License-Identifier: BSD-3-Clause */
/* An IP address, a GID or a LID, as its bytes lie in a packet. */
#ifndef CAPTURE_HOST_ADDRESS_H
#define CAPTURE_HOST_ADDRESS_H

#include <arpa/inet.h>
#include <string.h>

#include "wire/packet.h"

struct host_address {
	enum address_kind kind;
	uint8_t bytes[ADDRESS_IPV6]; /* zero beyond its size */
};

struct host_address host_address_of(enum address_kind kind, const uint8_t *bytes);

/* "10.0.0.1", "fe80::1" or "lid:4". Anything else is of kind ADDRESS_NONE, and reads as empty. */
struct host_address host_address_parse(const char *text);
void host_address_format(const struct host_address *address, char text[INET6_ADDRSTRLEN]);

static inline bool host_address_equal(const struct host_address *a, const struct host_address *b)
{
	return a->kind == b->kind && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

#endif
