// SPDX-License-Identifier: BSD-3-Clause
#include "wire/sequence.h"

static uint64_t identity_of(const struct wire_packet *packet)
{
	const uint32_t size = MIN((uint32_t)packet->address_kind, 4U),
		       from = packet->address_kind - size;

	return (wire_number(packet->source + from, size) << 32 |
		wire_number(packet->destination + from, size)) *
		       UINT64_C(0x9e3779b97f4a7c15) +
	       bth_qp(packet->bth);
}

static bool is_connected_request(const struct bth *bth)
{
	const enum transport transport = transport_of(bth->opcode);

	return opcodes[bth->opcode].name && !opcodes[bth->opcode].response &&
	       (transport == TRANSPORT_RC || transport == TRANSPORT_UC ||
		transport == TRANSPORT_XRC);
}

struct breach sequence_check(struct sequences *sequences, const struct wire_packet *packet)
{
	const uint64_t identity = identity_of(packet);
	struct remembered_qp *qp = &sequences->all[(identity ^ identity >> 40) % REMEMBERED_QPS];
	const uint32_t psn = bth_psn(packet->bth), past = (psn - qp->psn) & MASK_24;
	const struct request request = { packet->bth->opcode, packet->payload.length,
					 wire_has(packet, FIELD_DMA_LENGTH)
						 ? (uint32_t)packet->values[FIELD_DMA_LENGTH]
						 : 0 };
	const struct opcode *opcode = &opcodes[request.opcode];
	const bool known = qp->identity == identity;
	struct breach breach;

	if (!is_connected_request(packet->bth))
		return (struct breach){ 0 };
	/* A QP that is used again starts from PSN 0. */
	if (known && psn && past < qp->psns &&
	    sequence_is_contradicted(&qp->sequence, request.opcode))
		return (struct breach){ psn, (qp->psn + qp->psns) & MASK_24, RULE_REUSED_PSN };
	if (!known || past != qp->psns)
		qp->sequence = (struct sequence){ .opcode = NO_OPCODE };
	breach = sequence_check_next(&qp->sequence, request);
	if (!breach.rule)
		breach = sequence_check_mtu(&qp->sequence, request);
	if (!qp->sequence.mtu && !opcode->last)
		qp->sequence.mtu = (uint16_t)request.payload;
	qp->sequence.opcode = request.opcode;
	qp->identity = identity;
	qp->psn = psn;
	qp->psns = opcode->verb == VERB_READ
			   ? MAX(howmany(request.dma_length, qp->sequence.mtu ?: MAX_MTU), 1)
			   : 1;
	return breach;
}
