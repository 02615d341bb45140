// SPDX-License-Identifier: BSD-3-Clause
/*
 * The code for the `rdma` words. It walks from the start of the frame to the BTH as wire/ does,
 * with the offset in X, so that libpcap's `vlan` and `mpls` cannot shift it. A load past the end
 * would reject the packet for the whole expression, so each layer first checks the length.
 */
#include <netinet/in.h>
#include <pcap/sll.h>

#include "base/util.h"
#include "filter/word.h"
#include "wire/mad.h"

/* BPF has no loops. */
#define MAX_TAGS 3
#define MAX_ERF_EXTENSIONS 3

#define TYPE_SIZE 2U
#define DETH_SIZE 8U
#define OPCODES ARRAY_SIZE(opcodes)
#define MAX_FIELD_OFFSET 128U /* more than a BTH and every field together */
#define SIZE(type) ((uint32_t)sizeof(struct type))
#define AT(type, member) ((uint32_t)offsetof(struct type, member))

struct generator {
	struct assembler *code;
	const struct word *word; /* NULL in a shared walk */
	const struct word_site *site;
	label_t no;
	label_t bth; /* X is the offset of a whole BTH */
	bool keeps_ecn;
};

static label_t label(const struct generator *g)
{
	return new_labels(g->code, 1);
}

static void load(const struct generator *g, uint16_t size, uint32_t offset)
{
	emit(g->code, BPF_LD | size | BPF_IND, offset);
}

static void load_masked(const struct generator *g, uint16_t size, uint32_t offset, uint32_t mask)
{
	load(g, size, offset);
	emit(g->code, BPF_ALU | BPF_AND | BPF_K, mask);
}

static void require(const struct generator *g, uint32_t value)
{
	branch(g->code, BPF_JEQ, value, NEXT, g->no);
}

static void conclude(const struct generator *g, uint16_t test, uint32_t value)
{
	branch(g->code, test, value, g->site->yes, g->no);
}

/* Goes to `yes` if A is in the range. */
static void test_range(const struct generator *g, struct range range, label_t otherwise)
{
	const label_t yes = g->site->yes;

	if (range.first == range.last) {
		branch(g->code, BPF_JEQ, range.first, yes, otherwise);
		return;
	}
	if (range_wraps(range))
		branch(g->code, BPF_JGE, range.first, yes, NEXT);
	else
		branch(g->code, BPF_JGE, range.first, NEXT, otherwise);
	branch(g->code, BPF_JGT, range.last, otherwise, yes);
}

static void test_values(const struct generator *g)
{
	test_range(g, g->word->values, g->no);
}

static void advance(const struct generator *g, uint32_t bytes)
{
	emit(g->code, BPF_MISC | BPF_TXA, 0);
	emit(g->code, BPF_ALU | BPF_ADD, bytes);
	emit(g->code, BPF_MISC | BPF_TAX, 0);
}

static void require_length(const struct generator *g, uint32_t length, label_t otherwise)
{
	emit(g->code, BPF_LD | BPF_LEN, 0);
	branch(g->code, BPF_JGE, length, NEXT, otherwise);
}

/* Goes on only if there are this many bytes from X on. */
static void require_bytes(const struct generator *g, uint32_t bytes)
{
	require_length(g, bytes, g->no);
	emit(g->code, BPF_ALU | BPF_SUB | BPF_K, bytes);
	branch(g->code, BPF_JGE | BPF_X, 0, NEXT, g->no);
}

/* The same in fewer steps, where X is known to be inside the packet. */
static void require_room(const struct generator *g, uint32_t bytes, label_t otherwise)
{
	emit(g->code, BPF_LD | BPF_LEN, 0);
	emit(g->code, BPF_ALU | BPF_SUB | BPF_X, 0);
	branch(g->code, BPF_JGE, bytes, NEXT, otherwise);
}

/* Keeps the ECN field of the IPv4 or IPv6 header at this offset, for `rdma ecn`. */
static void keep_ecn(const struct generator *g, uint32_t offset, bool ipv4)
{
	if (!g->keeps_ecn)
		return;
	load_masked(g, BPF_B, offset + 1, ipv4 ? ECN_MASK : ECN_MASK << 4);
	if (!ipv4)
		emit(g->code, BPF_ALU | BPF_RSH | BPF_K, 4);
	emit(g->code, BPF_ST, g->site->scratch);
}

static void go_to_bth(const struct generator *g, uint32_t bytes)
{
	advance(g, bytes);
	require_bytes(g, SIZE(bth));
	jump(g->code, g->bth);
}

/* Moves X past what the flag announces, if the flags in the scratch word have it. */
static void skip_if(const struct generator *g, uint32_t flag, uint32_t bytes)
{
	const label_t absent = label(g);

	emit(g->code, BPF_LD | BPF_MEM, g->site->scratch);
	branch(g->code, BPF_JSET, flag, NEXT, absent);
	advance(g, bytes);
	place(g->code, absent);
}

static void skip_gre(const struct generator *g, uint32_t with_sequence)
{
	load(g, BPF_H, AT(gre_header, flags));
	emit(g->code, BPF_ST, g->site->scratch);
	advance(g, SIZE(gre_header));
	skip_if(g, GRE_CHECKSUM, 4);
	skip_if(g, GRE_KEY, 4);
	skip_if(g, GRE_SEQUENCE, 4 + with_sequence);
}

/* With X at a GRE header, leaves it at the mirrored frame. */
static void walk_erspan(const struct generator *g, label_t inside)
{
	const label_t third = label(g);

	require_bytes(g, SIZE(gre_header));
	load(g, BPF_H, AT(gre_header, type));
	branch(g->code, BPF_JEQ, ETHERTYPE_ERSPAN_2, NEXT, third);
	skip_gre(g, SIZE(erspan_header));
	jump(g->code, inside);

	place(g->code, third);
	require(g, ETHERTYPE_ERSPAN_3);
	skip_gre(g, 0);
	require_bytes(g, SIZE(erspan_3_header));
	load(g, BPF_H, AT(erspan_3_header, flags));
	branch(g->code, BPF_JSET, ERSPAN_FRAME_TYPE_MASK, g->no, NEXT);
	emit(g->code, BPF_ST, g->site->scratch);
	advance(g, SIZE(erspan_3_header));
	skip_if(g, ERSPAN_HAS_SUBHEADER, ERSPAN_SUBHEADER_SIZE);
	jump(g->code, inside);
}

/* With X at an IP header, goes on with X past it to the label for its protocol. */
static void walk_ip(const struct generator *g, bool ipv4, label_t udp, label_t gre)
{
	const label_t targets[] = { udp, gre };
	const uint32_t protocols[] = { IPPROTO_UDP, IPPROTO_GRE };

	require_bytes(g, ipv4 ? SIZE(ipv4_header) : SIZE(ipv6_header));
	keep_ecn(g, 0, ipv4);
	if (ipv4) {
		load(g, BPF_H, AT(ipv4_header, fragment));
		branch(g->code, BPF_JSET, IPV4_OFFSET_MASK, g->no, NEXT);
	}
	load(g, BPF_B, ipv4 ? AT(ipv4_header, protocol) : AT(ipv6_header, protocol));
	for (size_t i = 0; i < ARRAY_SIZE(targets) && targets[i]; i++) {
		const label_t other = label(g);

		branch(g->code, BPF_JEQ, protocols[i], NEXT, other);
		if (ipv4) {
			load_masked(g, BPF_B, 0, 0xf);
			emit(g->code, BPF_ALU | BPF_LSH | BPF_K, 2);
			emit(g->code, BPF_ALU | BPF_ADD | BPF_X, 0);
			emit(g->code, BPF_MISC | BPF_TAX, 0);
		} else {
			advance(g, SIZE(ipv6_header));
		}
		jump(g->code, targets[i]);
		place(g->code, other);
	}
	jump(g->code, g->no);
}

/* With A an EtherType, and X two bytes before what it announces, passes any tags. */
static void walk_tags(const struct generator *g)
{
	static const uint16_t types[] = VLAN_TYPES;
	const label_t done = label(g);

	for (int depth = 0; depth < MAX_TAGS; depth++) {
		const label_t tagged = label(g);

		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			branch(g->code, BPF_JEQ, types[i], tagged,
			       i + 1 < ARRAY_SIZE(types) ? NEXT : done);
		place(g->code, tagged);
		advance(g, SIZE(vlan_tag));
		require_bytes(g, TYPE_SIZE);
		load(g, BPF_H, 0);
	}
	place(g->code, done);
}

/* From the same start as walk_tags(). `inside` is NEXT if this frame is already a mirror's. */
static void walk_frame(const struct generator *g, label_t inside)
{
	const label_t ipv4 = label(g), ipv6 = label(g), udp = label(g), vxlan = label(g);
	const label_t gre = inside ? label(g) : NEXT;

	walk_tags(g);
	branch(g->code, BPF_JEQ, ETHERTYPE_IP, ipv4, NEXT);
	branch(g->code, BPF_JEQ, ETHERTYPE_IPV6, ipv6, NEXT);
	require(g, ETHERTYPE_ROCE_V1);
	require_bytes(g, TYPE_SIZE + SIZE(ipv6_header));
	keep_ecn(g, TYPE_SIZE, false);
	go_to_bth(g, TYPE_SIZE + SIZE(ipv6_header));

	place(g->code, ipv4);
	advance(g, TYPE_SIZE);
	walk_ip(g, true, udp, gre);
	place(g->code, ipv6);
	advance(g, TYPE_SIZE);
	walk_ip(g, false, udp, gre);

	place(g->code, udp);
	require_bytes(g, SIZE(udp_header));
	load(g, BPF_H, AT(udp_header, destination));
	branch(g->code, BPF_JEQ, ROCE_PORT, NEXT, inside ? vxlan : g->no);
	go_to_bth(g, SIZE(udp_header));
	if (!inside)
		return;
	place(g->code, vxlan);
	require(g, VXLAN_PORT);
	advance(g, SIZE(udp_header) + SIZE(vxlan_header));
	jump(g->code, inside);
	place(g->code, gre);
	walk_erspan(g, inside);
}

/* Nearly all traffic is settled here, at fixed offsets. The rest goes on to the general walk. */
static void take_shortcut(const struct generator *g, uint32_t type, uint32_t ip, bool ipv4)
{
	const uint32_t udp = ip + (ipv4 ? SIZE(ipv4_header) : SIZE(ipv6_header));
	const label_t otherwise = label(g);

	require_length(g, udp + SIZE(udp_header) + SIZE(bth), otherwise);
	load(g, BPF_H, type);
	branch(g->code, BPF_JEQ, ipv4 ? ETHERTYPE_IP : ETHERTYPE_IPV6, NEXT, otherwise);
	if (ipv4) {
		load(g, BPF_B, ip);
		branch(g->code, BPF_JEQ, IPV4_PLAIN, NEXT, otherwise);
		load_masked(g, BPF_W, ip + AT(ipv4_header, fragment),
			    IPV4_OFFSET_MASK << 16 | 0xff);
	} else {
		load(g, BPF_B, ip + AT(ipv6_header, protocol));
	}
	branch(g->code, BPF_JEQ, IPPROTO_UDP, NEXT, otherwise);
	load(g, BPF_H, udp + AT(udp_header, destination));
	branch(g->code, BPF_JEQ, ROCE_PORT, NEXT, otherwise);
	keep_ecn(g, ip, ipv4);
	emit(g->code, BPF_LDX | BPF_IMM, udp + SIZE(udp_header));
	jump(g->code, g->bth);
	place(g->code, otherwise);
}

static void walk_typed_link(const struct generator *g, uint32_t type, uint32_t size)
{
	const label_t inside = label(g);

	take_shortcut(g, type, size, true);
	take_shortcut(g, type, size, false);
	require_length(g, size, g->no);
	load(g, BPF_H, type);
	emit(g->code, BPF_LDX | BPF_IMM, size - TYPE_SIZE);
	walk_frame(g, inside);

	place(g->code, inside);
	advance(g, ETH_HLEN - TYPE_SIZE);
	require_bytes(g, TYPE_SIZE);
	load(g, BPF_H, 0);
	walk_frame(g, NEXT);
}

/* Returns false if the word is not about the LRH. */
static bool test_lrh(const struct generator *g)
{
	const enum word_kind kind = g->word->kind;

	if (kind == WORD_ANY) {
		jump(g->code, g->site->yes);
	} else if (kind == WORD_SL) {
		const struct range levels = g->word->values;

		load_masked(g, BPF_B, AT(lrh, level_next), 0xfU << LRH_LEVEL_SHIFT);
		test_range(g,
			   (struct range){ levels.first << LRH_LEVEL_SHIFT,
					   levels.last << LRH_LEVEL_SHIFT },
			   g->no);
	} else if (kind >= WORD_LID) {
		if (kind == WORD_LID) {
			const label_t not_source = label(g);

			load(g, BPF_H, AT(lrh, source));
			test_range(g, g->word->values, not_source);
			place(g->code, not_source);
		}
		load(g, BPF_H, kind == WORD_SOURCE_LID ? AT(lrh, source) : AT(lrh, destination));
		test_values(g);
	}
	return kind == WORD_ANY || kind >= WORD_SL;
}

/* With X at an LRH. Returns whether it goes on to the BTH. */
static bool walk_infiniband(const struct generator *g)
{
	const label_t global = label(g);

	require_bytes(g, SIZE(lrh));
	if (test_lrh(g))
		return false;
	load_masked(g, BPF_B, AT(lrh, level_next), LRH_NEXT_MASK);
	branch(g->code, BPF_JEQ, LRH_NEXT_BTH, NEXT, global);
	emit(g->code, BPF_ST, g->site->scratch); /* not ECN_MARKED */
	go_to_bth(g, SIZE(lrh));
	place(g->code, global);
	require(g, LRH_NEXT_GRH);
	require_bytes(g, SIZE(lrh) + SIZE(ipv6_header));
	keep_ecn(g, SIZE(lrh), false);
	go_to_bth(g, SIZE(lrh) + SIZE(ipv6_header));
	return true;
}

static bool walk_erf(const struct generator *g)
{
	const label_t extended = label(g), done = label(g);
	bool goes_on;

	require_length(g, SIZE(erf_header), g->no);
	load(g, BPF_B, AT(erf_header, type));
	emit(g->code, BPF_LDX | BPF_IMM, SIZE(erf_header));
	branch(g->code, BPF_JEQ, ERF_INFINIBAND, NEXT, extended);
	goes_on = walk_infiniband(g);
	place(g->code, extended);
	require(g, ERF_INFINIBAND | ERF_EXTENDED);
	for (int i = 0; i < MAX_ERF_EXTENSIONS; i++) {
		require_bytes(g, ERF_EXTENSION_SIZE);
		load(g, BPF_B, 0);
		emit(g->code, BPF_ST, g->site->scratch);
		advance(g, ERF_EXTENSION_SIZE);
		emit(g->code, BPF_LD | BPF_MEM, g->site->scratch);
		branch(g->code, BPF_JSET, ERF_EXTENDED, i + 1 < MAX_ERF_EXTENSIONS ? NEXT : g->no,
		       done);
	}
	place(g->code, done);
	return walk_infiniband(g) && goes_on;
}

/* With A the opcode, goes to its label, or for NEXT to `no`. Runs are tested from the lowest up. */
static void switch_on_opcode(const struct generator *g, const label_t targets[OPCODES])
{
	uint32_t tested = 0;

	for (uint32_t first = 0, end; first < OPCODES; first = end) {
		for (end = first; end < OPCODES && targets[end] == targets[first];)
			end++;
		if (targets[first] == NEXT)
			continue;
		if (first > tested)
			branch(g->code, BPF_JGE, first, NEXT, g->no);
		branch(g->code, BPF_JGE, end, NEXT, targets[first]);
		tested = end;
	}
	jump(g->code, g->no);
}

static void test_verb(const struct generator *g)
{
	label_t targets[OPCODES];

	for (uint32_t opcode = 0; opcode < OPCODES; opcode++)
		targets[opcode] =
			opcodes[opcode].verb == g->word->values.first ? g->site->yes : NEXT;
	load(g, BPF_B, AT(bth, opcode));
	switch_on_opcode(g, targets);
}

/* From the start of the BTH. 0 if this opcode has no such field. */
static uint32_t field_offset(uint8_t opcode, enum field field)
{
	const uint32_t fields = opcodes[opcode].fields;
	uint32_t offset = SIZE(bth) + (transport_of(opcode) == TRANSPORT_DC ? DC_HEADER_SIZE : 0);

	for (enum field before = 0; before < field; before++)
		if (fields & 1U << before)
			offset += field_formats[before].size;
	return fields & 1U << field ? offset : 0;
}

/* Goes to `usual` if the ACK has room for the usual DC header. */
static void load_short_dc_syndrome(const struct generator *g, label_t usual)
{
	const uint32_t offset = SIZE(bth) + SHORT_DC_HEADER_SIZE;
	const label_t is_short = label(g);

	require_room(g, SIZE(bth) + DC_HEADER_SIZE + AETH_SIZE + ICRC_SIZE, is_short);
	jump(g->code, usual);
	place(g->code, is_short);
	require_room(g, offset + 1, g->no);
	load(g, BPF_B, offset);
}

/* Goes on with the field in A, if the packet has it. Each place where it can lie gets one load. */
static void load_field(const struct generator *g, enum field field)
{
	const uint32_t size = field_formats[field].size;
	const label_t loaded = label(g), dc_ack = label(g);
	label_t targets[OPCODES], loads[MAX_FIELD_OFFSET] = { NEXT };

	for (uint32_t opcode = 0; opcode < OPCODES; opcode++) {
		const uint32_t offset = field_offset((uint8_t)opcode, field);

		if (offset && loads[offset] == NEXT)
			loads[offset] = label(g);
		targets[opcode] = loads[offset];
	}
	if (field == FIELD_SYNDROME)
		targets[OPCODE_DC_ACK] = dc_ack;
	load(g, BPF_B, AT(bth, opcode));
	switch_on_opcode(g, targets);
	if (field == FIELD_SYNDROME) {
		place(g->code, dc_ack);
		load_short_dc_syndrome(g, loads[field_offset(OPCODE_DC_ACK, field)]);
		jump(g->code, loaded);
	}
	for (uint32_t offset = 0; offset < MAX_FIELD_OFFSET; offset++) {
		if (loads[offset] == NEXT)
			continue;
		place(g->code, loads[offset]);
		require_room(g, offset + size, g->no);
		load(g, size == 1 ? BPF_B : BPF_W, offset);
		jump(g->code, loaded);
	}
	place(g->code, loaded);
}

static void test_syndrome(const struct generator *g)
{
	const struct range codes = g->word->values;

	load_field(g, FIELD_SYNDROME);
	if (g->word->kind == WORD_NAK) {
		conclude(g, BPF_JSET, SYNDROME_REFUSES);
	} else if (g->word->kind == WORD_RNR) {
		emit(g->code, BPF_ALU | BPF_AND | BPF_K, SYNDROME_KIND_MASK);
		conclude(g, BPF_JEQ, SYNDROME_RNR);
	} else {
		emit(g->code, BPF_ALU | BPF_AND | BPF_K, SYNDROME_KIND_MASK | SYNDROME_VALUE_MASK);
		test_range(g,
			   (struct range){ SYNDROME_NAK | codes.first, SYNDROME_NAK | codes.last },
			   g->no);
	}
}

static void test_cm(const struct generator *g)
{
	const uint32_t class = SIZE(bth) + DETH_SIZE + AT(mad_header, management_class);

	load(g, BPF_B, AT(bth, opcode));
	require(g, OPCODE_UD_SEND);
	load_masked(g, BPF_W, AT(bth, congestion_qp), MASK_24);
	require(g, MAD_GENERAL_QP);
	require_room(g, class + 1, g->no);
	load(g, BPF_B, class);
	conclude(g, BPF_JEQ, MAD_CLASS_CM);
}

static void test_bth(const struct generator *g)
{
	switch (g->word->kind) {
	case WORD_ANY:
		jump(g->code, g->site->yes);
		break;
	case WORD_QP:
		load_masked(g, BPF_W, AT(bth, congestion_qp), MASK_24);
		test_values(g);
		break;
	case WORD_PSN:
		load_masked(g, BPF_W, AT(bth, ack_psn), MASK_24);
		test_values(g);
		break;
	case WORD_OPCODE:
		load(g, BPF_B, AT(bth, opcode));
		test_values(g);
		break;
	case WORD_PKEY:
		load(g, BPF_H, AT(bth, pkey));
		test_values(g);
		break;
	case WORD_RKEY:
		load_field(g, FIELD_RKEY);
		test_values(g);
		break;
	case WORD_NAK:
	case WORD_NAK_CODE:
	case WORD_RNR:
		test_syndrome(g);
		break;
	case WORD_ECN:
		emit(g->code, BPF_LD | BPF_MEM, g->site->scratch);
		branch(g->code, BPF_JEQ, ECN_MARKED, g->site->yes, NEXT);
		load(g, BPF_W, AT(bth, congestion_qp));
		conclude(g, BPF_JSET, BTH_FECN);
		break;
	case WORD_CM:
		test_cm(g);
		break;
	case WORD_VERB:
		test_verb(g);
		break;
	default: /* RoCE has no LRH */
		jump(g->code, g->no);
	}
}

bool words_share_walk(int link)
{
	return link == DLT_EN10MB || link == DLT_LINUX_SLL || link == DLT_LINUX_SLL2;
}

bool word_knows_link(int link)
{
	return words_share_walk(link) || link == DLT_ERF || link == DLT_INFINIBAND ||
	       link == DLT_IPOIB;
}

void words_generate_walk(struct assembler *assembler, const struct words *words,
			 const struct word_site *site)
{
	struct generator g = { assembler, NULL, site, site->no, site->yes, false };

	for (uint32_t i = 0; i < words->count; i++)
		g.keeps_ecn |= words->words[i].kind == WORD_ECN;
	emit(assembler, BPF_LDX | BPF_IMM, 0);
	if (site->link == DLT_EN10MB)
		walk_typed_link(&g, AT(ether_header, ether_type), ETH_HLEN);
	else if (site->link == DLT_LINUX_SLL)
		walk_typed_link(&g, AT(sll_header, sll_protocol), SLL_HDR_LEN);
	else
		walk_typed_link(&g, AT(sll2_header, sll2_protocol), SLL2_HDR_LEN);
}

/* The word's own walk. Returns whether it goes on to the BTH. */
static bool walk_alone(const struct generator *g)
{
	if (g->site->link == DLT_IPOIB) { /* it has no RDMA headers */
		jump(g->code, g->no);
		return false;
	}
	emit(g->code, BPF_LDX | BPF_IMM, 0);
	return g->site->link == DLT_ERF ? walk_erf(g) : walk_infiniband(g);
}

void word_generate(struct assembler *assembler, const struct word *word,
		   const struct word_site *site)
{
	const struct generator g = {
		assembler, word, site, site->no, new_labels(assembler, 1), word->kind == WORD_ECN
	};

	if (!words_share_walk(site->link) && !walk_alone(&g))
		return;
	place(assembler, g.bth);
	test_bth(&g);
}
