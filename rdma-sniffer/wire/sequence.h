/* SPDX-License-Identifier: BSD-3-Clause */
/* The rules that tie a request to the one before it on its QP. */
#ifndef WIRE_SEQUENCE_H
#define WIRE_SEQUENCE_H

#include "wire/rules.h"

#define NO_OPCODE 0xff

/* All zero, with NO_OPCODE, before the first request. */
struct sequence {
	uint32_t message_left; /* what the WRITE in hand still has to send, or 0 */
	uint16_t mtu;	       /* or 0 */
	uint8_t opcode;	       /* of the request that reaches furthest */
};

struct request {
	uint8_t opcode;
	uint32_t payload;
	uint32_t dma_length;
};

static inline bool may_follow(const struct opcode *before, const struct opcode *opcode)
{
	return before->last ? opcode->first : !opcode->first && opcode->verb == before->verb;
}

/* Of the request with the next PSN. The caller then sets the sequence's opcode. */
static inline struct breach sequence_check_next(struct sequence *sequence, struct request request)
{
	const struct opcode *opcode = &opcodes[request.opcode];
	const uint32_t left = opcode->first ? request.dma_length : sequence->message_left;

	sequence->message_left = opcode->last ? 0 : left - MIN(left, request.payload);
	if (sequence->opcode != NO_OPCODE &&
	    unlikely(!may_follow(&opcodes[sequence->opcode], opcode)))
		return (struct breach){ request.opcode, sequence->opcode, RULE_OPCODE_ORDER };
	if (opcode->last && !opcode->first && left && unlikely(left != request.payload))
		return (struct breach){ request.payload, left, RULE_LAST_LENGTH };
	return (struct breach){ 0 };
}

static inline struct breach sequence_check_mtu(const struct sequence *sequence,
					       struct request request)
{
	const struct opcode *opcode = &opcodes[request.opcode];

	if (sequence->mtu && opcode->payload &&
	    unlikely(opcode->last ? request.payload > sequence->mtu
				  : request.payload != sequence->mtu))
		return (struct breach){ request.payload, sequence->mtu, RULE_PATH_MTU };
	return (struct breach){ 0 };
}

/* Of a request with a PSN that the furthest one took. A retransmission would repeat the opcode. */
static inline bool sequence_is_contradicted(const struct sequence *sequence, uint8_t opcode)
{
	return sequence->opcode != NO_OPCODE && opcode != sequence->opcode;
}

#define REMEMBERED_QPS 4096U

/* For a reader that keeps no flows: the last request of the QPs seen lately. All zero at first. */
struct sequences {
	struct remembered_qp {
		uint64_t identity;
		uint32_t psn;
		uint32_t psns; /* that it takes, at least */
		struct sequence sequence;
	} all[REMEMBERED_QPS];
};

struct breach sequence_check(struct sequences *sequences, const struct wire_packet *packet);

#endif
