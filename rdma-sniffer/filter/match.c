// SPDX-License-Identifier: BSD-3-Clause
/* What each `rdma` word means, of a decoded packet. */
#include "filter/word.h"
#include "wire/mad.h"

static bool matches_route(const struct word *word, const struct lrh *lrh)
{
	const bool from = be16toh(lrh->source) == word->value;
	const bool to = be16toh(lrh->destination) == word->value;

	switch (word->kind) {
	case WORD_SL:
		return lrh->level_next >> LRH_LEVEL_SHIFT == word->value;
	case WORD_SOURCE_LID:
		return from;
	case WORD_DESTINATION_LID:
		return to;
	default:
		return from || to;
	}
}

static bool is_cm(const struct wire_packet *packet)
{
	const uint32_t class = offsetof(struct mad_header, management_class);

	return packet->bth->opcode == OPCODE_UD_SEND && bth_qp(packet->bth) == MAD_GENERAL_QP &&
	       packet->payload.captured > class && packet->payload.data[class] == MAD_CLASS_CM;
}

bool word_matches(const struct word *word, const struct wire_packet *packet)
{
	const struct bth *bth = packet->bth;

	if (word->kind >= WORD_SL)
		return packet->lrh && matches_route(word, packet->lrh);
	if (!bth)
		return word->kind == WORD_ANY && packet->lrh;
	switch (word->kind) {
	case WORD_QP:
		return bth_qp(bth) == word->value;
	case WORD_OPCODE:
		return bth->opcode == word->value;
	case WORD_VERB:
		return opcodes[bth->opcode].verb == word->value;
	case WORD_NAK:
		return wire_syndrome(packet) & SYNDROME_REFUSES;
	case WORD_RNR:
		return (wire_syndrome(packet) & SYNDROME_KIND_MASK) == SYNDROME_RNR;
	case WORD_ECN:
		return wire_is_marked(packet);
	case WORD_CM:
		return is_cm(packet);
	case WORD_PSN:
		return bth_psn(bth) == word->value;
	case WORD_PKEY:
		return be16toh(bth->pkey) == word->value;
	default:
		return true;
	}
}
