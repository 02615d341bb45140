// SPDX-License-Identifier: BSD-3-Clause
#include "wire/rules.h"

#include <stdio.h>

#include "wire/checksum.h"
#include "wire/mad.h"

#define NEXT_HEADER_BTH 0x1bU

#define MAX_MESSAGE (UINT32_C(1) << 31)
#define SYNDROME_RESERVED 0x40U

#define BREACH(name, value, right)                                                                 \
	((struct breach){ (uint32_t)(value), (uint32_t)(right), RULE_##name })
#define KEPT ((struct breach){ 0 })

static uint32_t offset_of(const struct wire_packet *packet, const void *header)
{
	return (uint32_t)((const uint8_t *)header - packet->frame.data);
}

/* Of two lengths that disagree, the one that ends with the frame is right. */
static struct breach check_lengths(const struct wire_packet *packet)
{
	const uint32_t udp = offset_of(packet, packet->udp), stated = be16toh(packet->udp->length);
	uint32_t counted_from;

	if (likely(udp + stated == packet->network_end) || !packet->network_end)
		return KEPT;
	if (!packet->shortened && udp + stated != packet->frame.length)
		return BREACH(UDP_LENGTH, stated, packet->network_end - udp);
	counted_from = packet->ipv4 ? offset_of(packet, packet->ipv4)
				    : offset_of(packet, packet->ipv6 + 1);
	return BREACH(IP_LENGTH, packet->network_end - counted_from, udp + stated - counted_from);
}

static struct breach check_network(const struct wire_packet *packet)
{
	if (unlikely(packet->fragment))
		return BREACH(FRAGMENT, 0, 0);
	if (packet->udp)
		return check_lengths(packet);
	if (packet->ipv6 && packet->protocol != NEXT_HEADER_BTH)
		return BREACH(NEXT_HEADER, packet->protocol, NEXT_HEADER_BTH);
	return KEPT;
}

static struct breach check_bth(const struct wire_packet *packet)
{
	const struct bth *bth = packet->bth;
	const uint32_t qp = bth_qp(bth);

	if (unlikely(bth->flags & BTH_VERSION_MASK))
		return BREACH(VERSION, bth->flags & BTH_VERSION_MASK, 0);
	/* Subnet management, which InfiniBand alone has, comes before partitions. */
	if (unlikely(qp <= MAD_GENERAL_QP)) {
		if (transport_of(bth->opcode) != TRANSPORT_UD || (!qp && !packet->lrh))
			return BREACH(QP, qp, 0);
		if (!qp)
			return KEPT;
	}
	if (unlikely(!(be16toh(bth->pkey) & PKEY_PARTITION_MASK)))
		return BREACH(PKEY, be16toh(bth->pkey), 0);
	return KEPT;
}

static struct breach check_payload(const struct wire_packet *packet, const struct opcode *opcode)
{
	const uint32_t size = packet->payload.length,
		       pad = packet->bth->flags >> BTH_PAD_SHIFT & 3U;

	if (!opcode->payload)
		return likely(!size && !pad) ? KEPT : BREACH(NO_PAYLOAD, size + pad, 0);
	if (!opcode->last && unlikely(!is_mtu(size)))
		return BREACH(MTU, size, 0);
	if (unlikely((size + pad) % 4))
		return BREACH(PADDING, pad, roundup(size, 4U) - size);
	if (unlikely(size > MAX_MTU))
		return BREACH(LONG_PAYLOAD, size, MAX_MTU);
	return likely(size || opcode->first) ? KEPT : BREACH(EMPTY_LAST, 0, 0);
}

static struct breach check_fields(const struct wire_packet *packet, const struct opcode *opcode)
{
	const uint32_t size = packet->payload.length;

	if (wire_has(packet, FIELD_DMA_LENGTH) && opcode->payload) {
		const uint64_t stated = packet->values[FIELD_DMA_LENGTH];

		if (opcode->last && unlikely(stated != size))
			return BREACH(DMA_LENGTH, stated, size);
		if (!opcode->last && unlikely(stated <= size || stated > MAX_MESSAGE))
			return BREACH(FIRST_DMA_LENGTH, stated, size);
	}
	if (opcode->verb == VERB_ATOMIC && wire_has(packet, FIELD_VA) &&
	    packet->values[FIELD_VA] % ATOMIC_SIZE)
		return BREACH(ALIGNMENT, packet->values[FIELD_VA] % ATOMIC_SIZE, 0);
	if (unlikely((wire_syndrome(packet) & SYNDROME_KIND_MASK) == SYNDROME_RESERVED))
		return BREACH(SYNDROME, wire_syndrome(packet), 0);
	return KEPT;
}

/* Vendors add to CNPs and to DC what the specification does not describe. */
static bool is_specified(const struct bth *bth)
{
	return opcodes[bth->opcode].name && opcodes[bth->opcode].verb != VERB_CNP &&
	       transport_of(bth->opcode) != TRANSPORT_DC;
}

struct breach rules_check(const struct wire_packet *packet)
{
	struct breach breach = check_network(packet);

	if (unlikely(breach.rule) || (packet->bth && unlikely(!is_specified(packet->bth))))
		return breach;
	if (unlikely(packet->malformed))
		return BREACH(TOO_SHORT, packet->frame.length, 0);
	if (!packet->bth)
		return KEPT;
	breach = check_bth(packet);
	if (likely(!breach.rule))
		breach = check_payload(packet, &opcodes[packet->bth->opcode]);
	return unlikely(breach.rule) ? breach : check_fields(packet, &opcodes[packet->bth->opcode]);
}

struct breach rules_check_ip_checksum(const struct wire_packet *packet)
{
	const struct ipv4_header *ip = packet->ipv4;
	const __be16 right = ip && packet->udp ? ipv4_checksum(ip) : 0;

	if (!ip || !packet->udp || likely(right == ip->checksum))
		return KEPT;
	/* In ones' complement, both are zero. */
	return !right && ip->checksum == UINT16_MAX
		       ? KEPT
		       : BREACH(IP_CHECKSUM, be16toh(ip->checksum), be16toh(right));
}

bool rule_is_enforced(enum rule rule)
{
	return rule == RULE_IP_LENGTH || rule == RULE_UDP_LENGTH || rule == RULE_IP_CHECKSUM ||
	       rule == RULE_DMA_LENGTH || rule == RULE_FIRST_DMA_LENGTH || rule == RULE_LAST_LENGTH;
}

bool breach_fits_trimming(struct breach breach)
{
	switch (breach.rule) {
	case RULE_UDP_LENGTH:
	case RULE_DMA_LENGTH:
		return breach.value > breach.right;
	case RULE_IP_LENGTH:
	case RULE_PATH_MTU:
	case RULE_LAST_LENGTH:
		return breach.value < breach.right;
	case RULE_MTU:
		return breach.value < MAX_MTU;
	default:
		return false;
	}
}

/* Each takes the value, and then the right one if it needs it. */
static const char *const formats[RULES] = {
	[RULE_NONE] = "no rule is broken",
	[RULE_IP_LENGTH] = "the IP length is %u, and should be %u",
	[RULE_UDP_LENGTH] = "the UDP length is %u, and should be %u",
	[RULE_TOO_SHORT] = "the packet's length, %u, is too short for its headers and ICRC",
	[RULE_FRAGMENT] = "the IP header says that more fragments follow, and RoCE allows none",
	[RULE_NEXT_HEADER] = "the GRH's next header is 0x%x, and should be 0x%x",
	[RULE_VERSION] = "the BTH's version (TVer) is %u, and should be %u",
	[RULE_PKEY] = "the P_Key is 0x%04x, which is invalid; the default is 0xffff",
	[RULE_QP] = "the destination QP is %u, which is for management; it should be 2 or more",
	[RULE_PADDING] = "the pad count is %u, and should be %u, with that much padding",
	[RULE_NO_PAYLOAD] = "the payload length is %u, and for this opcode should be %u",
	[RULE_LONG_PAYLOAD] = "the payload length is %u, and the largest MTU is %u",
	[RULE_EMPTY_LAST] =
		"the payload length is %u, and a Last packet should have 1 byte or more",
	[RULE_MTU] =
		("the payload length is %u, and before the Last packet should be the MTU: 256, "
		 "512, 1024, 2048 or 4096"),
	[RULE_DMA_LENGTH] = "the DMA length is %u, and should be %u, the payload's length",
	[RULE_FIRST_DMA_LENGTH] =
		("the DMA length is %u, and in a First packet should be above its "
		 "own %u, up to 2^31"),
	[RULE_ALIGNMENT] = "the atomic's address is %u past a multiple of 8, and should be aligned",
	[RULE_SYNDROME] = "the AETH syndrome is 0x%x, which is reserved; an ACK's is below 0x20",
	[RULE_IP_CHECKSUM] = "the IP checksum is 0x%04x, and should be 0x%04x",
	[RULE_PATH_MTU] = "the payload length is %u, and the connection's MTU is %u",
	[RULE_LAST_LENGTH] = "the Last packet's payload length is %u, and the DMA length leaves %u",
	[RULE_REUSED_PSN] = "PSN %u is reused for another request, and should be %u",
};

static const char *expected_after(const struct opcode *before)
{
	return before->last ? "a First or an Only" : "a Middle or a Last of the same operation";
}

struct breach_text breach_text(struct breach breach)
{
	struct breach_text words;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	/* Here the two values are this packet's opcode and the one before. */
	if (breach.rule == RULE_OPCODE_ORDER)
		snprintf(words.text, sizeof(words.text),
			 "the opcode is %s, and after %s should be %s", opcodes[breach.value].name,
			 opcodes[breach.right].name, expected_after(&opcodes[breach.right]));
	else
		snprintf(words.text, sizeof(words.text), formats[breach.rule], breach.value,
			 breach.right);
#pragma GCC diagnostic pop
	return words;
}
