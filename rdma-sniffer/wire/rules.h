/* SPDX-License-Identifier: BSD-3-Clause */
/* The protocol's rules, and how a packet can break them. */
#ifndef WIRE_RULES_H
#define WIRE_RULES_H

#include <stddef.h>

#include "wire/packet.h"

enum rule {
	RULE_NONE,

	/* One packet shows these. */
	RULE_IP_LENGTH,
	RULE_UDP_LENGTH,
	RULE_TOO_SHORT,
	RULE_FRAGMENT,
	RULE_NEXT_HEADER,
	RULE_VERSION,
	RULE_PKEY,
	RULE_QP,
	RULE_PADDING,
	RULE_NO_PAYLOAD,
	RULE_LONG_PAYLOAD,
	RULE_EMPTY_LAST,
	RULE_MTU,
	RULE_DMA_LENGTH,
	RULE_FIRST_DMA_LENGTH,
	RULE_ALIGNMENT,
	RULE_SYNDROME,
	RULE_IP_CHECKSUM,

	/* These need the packets before it. */
	RULE_PATH_MTU,
	RULE_LAST_LENGTH,
	RULE_OPCODE_ORDER,
	RULE_REUSED_PSN,
	RULES,
};

struct breach {
	uint32_t value;
	uint32_t right; /* where one value is */
	enum rule rule;
};

/* The first rule that an RDMA packet breaks. The IP checksum, which has its own test, is not one.
 */
struct breach rules_check(const struct wire_packet *packet);
struct breach rules_check_ip_checksum(const struct wire_packet *packet);

/* Whether a responder would refuse such a packet, and a capture or a mirror could have made it. */
bool rule_is_enforced(enum rule rule);

/* Whether a switch that trims packets could have caused it. */
bool breach_fits_trimming(struct breach breach);

/* Such as "the UDP length is 112, and should be 104". */
struct breach_text {
	char text[128];
};

struct breach_text breach_text(struct breach breach);

static inline bool is_mtu(uint32_t size)
{
	return size >= MIN_MTU && size <= MAX_MTU && !(size & (size - 1));
}

#endif
