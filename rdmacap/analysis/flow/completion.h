/* SPDX-License-Identifier: BSD-3-Clause */
/* From requests that wait to messages that are complete. */
#ifndef FLOW_COMPLETION_H
#define FLOW_COMPLETION_H

#include "analysis/flow/channel.h"

/* Adds a request that is seen for the first time. */
void completion_expect(struct shared *shared, struct channel *channel,
		       const struct sighting *request, int64_t psn);

/* Completes what lies before this PSN. It may also go back, as far as is remembered. */
void completion_move_to(struct flow *flow, int64_t acknowledged);

/* The run that has this PSN, answered or not; or NULL. */
struct run *completion_run_of(const struct flow *flow, int64_t psn);

/* How many PSNs a READ takes. While the MTU is unknown, at least this many, or at most. */
uint32_t read_span(const struct flow *flow, uint32_t bytes);
uint32_t longest_read_span(const struct flow *flow, uint32_t bytes);

void completion_learn_mtu(struct flow *flow, uint32_t mtu);

/* Before a snapshot: settles what only waited for more packets to come. */
void completion_settle(struct flow *flow);

/* The packet's share of its message's bytes. */
static inline uint32_t request_bytes(const struct sighting *request)
{
	const struct opcode *opcode = &opcodes[request->opcode];

	if (opcode->payload)
		return request->payload;
	return opcode->verb == VERB_ATOMIC ? ATOMIC_SIZE
	       : opcode->verb == VERB_READ ? request->dma_length
					   : 0;
}

#endif
