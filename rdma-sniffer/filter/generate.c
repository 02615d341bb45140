// SPDX-License-Identifier: BSD-3-Clause
/*
 * The code for one `rdma` word. It walks from the start of the frame to the BTH as wire/ does,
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
#define SIZE(type) ((uint32_t)sizeof(struct type))
#define AT(type, member) ((uint32_t)offsetof(struct type, member))

struct generator {
	struct assembler *code;
	const struct word *word;
	const struct word_site *site;
	label_t no;
	label_t bth;   /* X is the BTH's offset */
	uint32_t need; /* bytes that the word reads from the BTH on */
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

/* Keeps the ECN field of the IPv4 or IPv6 header at this offset, for `rdma ecn`. */
static void keep_ecn(const struct generator *g, uint32_t offset, bool ipv4)
{
	if (g->word->kind != WORD_ECN)
		return;
	load_masked(g, BPF_B, offset + 1, ipv4 ? ECN_MASK : ECN_MASK << 4);
	if (!ipv4)
		emit(g->code, BPF_ALU | BPF_RSH | BPF_K, 4);
	emit(g->code, BPF_ST, g->site->scratch);
}

static void go_to_bth(const struct generator *g, uint32_t bytes)
{
	advance(g, bytes);
	require_bytes(g, g->need);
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

	require_length(g, udp + SIZE(udp_header) + g->need, otherwise);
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
		load_masked(g, BPF_B, AT(lrh, level_next), 0xfU << LRH_LEVEL_SHIFT);
		conclude(g, BPF_JEQ, g->word->value << LRH_LEVEL_SHIFT);
	} else if (kind >= WORD_LID) {
		load(g, BPF_H,
		     kind == WORD_DESTINATION_LID ? AT(lrh, destination) : AT(lrh, source));
		branch(g->code, BPF_JEQ, g->word->value, g->site->yes,
		       kind == WORD_LID ? NEXT : g->no);
		load(g, BPF_H, AT(lrh, destination));
		conclude(g, BPF_JEQ, g->word->value);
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

static bool is_wanted(const struct word *word, const struct opcode *opcode)
{
	return word->kind == WORD_VERB ? opcode->verb == word->value
				       : opcode->fields & HAS(SYNDROME);
}

/* Tests the opcode against each run of wanted ones, from the lowest up. */
static void require_opcode(const struct generator *g)
{
	const label_t wanted = label(g);

	load(g, BPF_B, AT(bth, opcode));
	for (uint32_t first = 0, end; first < ARRAY_SIZE(opcodes); first = end + 1) {
		for (end = first; end < ARRAY_SIZE(opcodes) && is_wanted(g->word, &opcodes[end]);)
			end++;
		if (end == first)
			continue;
		if (first)
			branch(g->code, BPF_JGE, first, NEXT, g->no);
		branch(g->code, BPF_JGE, end, NEXT, wanted);
	}
	jump(g->code, g->no);
	place(g->code, wanted);
}

/* With A the opcode. */
static void skip_dc_header(const struct generator *g)
{
	const label_t other = label(g);

	emit(g->code, BPF_ALU | BPF_RSH | BPF_K, TRANSPORT_SHIFT);
	branch(g->code, BPF_JEQ, TRANSPORT_DC, NEXT, other);
	advance(g, DC_HEADER_SIZE);
	require_bytes(g, g->need);
	place(g->code, other);
}

static void test_bth(const struct generator *g)
{
	const struct word *word = g->word;

	place(g->code, g->bth);
	switch (word->kind) {
	case WORD_QP:
	case WORD_PSN:
		load_masked(g, BPF_W,
			    word->kind == WORD_QP ? AT(bth, congestion_qp) : AT(bth, ack_psn),
			    MASK_24);
		conclude(g, BPF_JEQ, word->value);
		break;
	case WORD_OPCODE:
	case WORD_PKEY:
		load(g, word->kind == WORD_PKEY ? BPF_H : BPF_B,
		     word->kind == WORD_PKEY ? AT(bth, pkey) : AT(bth, opcode));
		conclude(g, BPF_JEQ, word->value);
		break;
	case WORD_NAK:
	case WORD_RNR:
		require_opcode(g);
		skip_dc_header(g);
		load_masked(g, BPF_B, SIZE(bth),
			    word->kind == WORD_NAK ? SYNDROME_REFUSES : SYNDROME_KIND_MASK);
		conclude(g, BPF_JEQ, SYNDROME_RNR);
		break;
	case WORD_ECN:
		emit(g->code, BPF_LD | BPF_MEM, g->site->scratch);
		branch(g->code, BPF_JEQ, ECN_MARKED, g->site->yes, NEXT);
		load(g, BPF_W, AT(bth, congestion_qp));
		conclude(g, BPF_JSET, BTH_FECN);
		break;
	case WORD_CM:
		load(g, BPF_B, AT(bth, opcode));
		require(g, OPCODE_UD_SEND);
		load_masked(g, BPF_W, AT(bth, congestion_qp), MASK_24);
		require(g, MAD_GENERAL_QP);
		load(g, BPF_B, SIZE(bth) + DETH_SIZE + AT(mad_header, management_class));
		conclude(g, BPF_JEQ, MAD_CLASS_CM);
		break;
	case WORD_VERB:
		require_opcode(g);
		/* fall through */
	default:
		jump(g->code, g->site->yes);
	}
}

bool word_knows_link(int link)
{
	return link == DLT_EN10MB || link == DLT_LINUX_SLL || link == DLT_LINUX_SLL2 ||
	       link == DLT_ERF || link == DLT_INFINIBAND || link == DLT_IPOIB;
}

void word_generate(struct assembler *assembler, const struct word *word,
		   const struct word_site *site)
{
	struct generator g = {
		assembler, word, site, site->no, new_labels(assembler, 1), SIZE(bth)
	};
	bool goes_on = true;

	if (word->kind == WORD_CM)
		g.need += DETH_SIZE + AT(mad_header, class_version);
	else if (word->kind == WORD_NAK || word->kind == WORD_RNR)
		g.need++;
	emit(assembler, BPF_LDX | BPF_IMM, 0);
	if (site->link == DLT_ERF) {
		goes_on = walk_erf(&g);
	} else if (site->link == DLT_INFINIBAND) {
		goes_on = walk_infiniband(&g);
	} else if (site->link == DLT_IPOIB || word->kind >= WORD_SL) {
		/* These have no RDMA headers, or no LRH. */
		jump(assembler, site->no);
		goes_on = false;
	} else if (site->link == DLT_EN10MB) {
		walk_typed_link(&g, AT(ether_header, ether_type), ETH_HLEN);
	} else if (site->link == DLT_LINUX_SLL) {
		walk_typed_link(&g, AT(sll_header, sll_protocol), SLL_HDR_LEN);
	} else {
		walk_typed_link(&g, AT(sll2_header, sll2_protocol), SLL2_HDR_LEN);
	}
	if (goes_on)
		test_bth(&g);
}
