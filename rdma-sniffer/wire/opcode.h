/* SPDX-License-Identifier: BSD-3-Clause */
/* The BTH's opcodes, and the fields that follow the BTH for each. */
#ifndef WIRE_OPCODE_H
#define WIRE_OPCODE_H

#include <stdbool.h>
#include <stdint.h>

/* In the order in which they lie in a packet. */
enum field {
	FIELD_QKEY, /* DETH */
	FIELD_SOURCE_QP,
	FIELD_SRQ,   /* XRCETH */
	FIELD_FLUSH, /* FETH */
	FIELD_VA,    /* RETH and AtomicETH */
	FIELD_RKEY,
	FIELD_DMA_LENGTH,
	FIELD_ADD,
	FIELD_SWAP,
	FIELD_COMPARE,
	FIELD_SYNDROME, /* AETH */
	FIELD_MSN,
	FIELD_ORIGINAL,	  /* AtomicAckETH */
	FIELD_IMMEDIATE,  /* ImmDt */
	FIELD_INVALIDATE, /* IETH */
	FIELDS,
};

#define HAS(name) (1U << FIELD_##name)

extern const struct field_format {
	const char *name;
	uint8_t size;	  /* bytes */
	uint8_t reserved; /* of them, at the front */
	bool decimal;
} field_formats[FIELDS];

enum transport {
	TRANSPORT_RC = 0,
	TRANSPORT_UC = 1,
	TRANSPORT_DC = 2, /* NVIDIA's, in place of the specification's RD */
	TRANSPORT_UD = 3,
	TRANSPORT_CNP = 4,
	TRANSPORT_XRC = 5,
};

#define TRANSPORT_SHIFT 5
#define OPCODE_UD_SEND 0x64
#define OPCODE_DC_ACK 0x51

/* What stands between a DC packet's BTH and its usual headers. It is not documented. */
#define DC_HEADER_SIZE 20U

/* Wireshark's size for it, which holds for an ACK that has no room for the other. */
#define SHORT_DC_HEADER_SIZE 8U

static inline enum transport transport_of(uint8_t opcode)
{
	return (enum transport)(opcode >> TRANSPORT_SHIFT);
}

enum verb {
	VERB_UNKNOWN,
	VERB_SEND,
	VERB_WRITE,
	VERB_READ,
	VERB_ATOMIC,
	VERB_FLUSH,
	VERB_ACK,
	VERB_CNP,
	VERBS,
};

extern const char *const verb_names[VERBS];

struct opcode {
	const char *name; /* with its transport; NULL if the opcode is unknown */
	enum verb verb;
	uint16_t fields;
	bool first; /* of its message */
	bool last;
	bool response;
	bool payload;
};

extern const struct opcode opcodes[256];

bool opcode_is_mrc(uint8_t opcode);

/* The AETH's syndrome is a kind, and then a credit count, a timer or a NAK's code. */
#define SYNDROME_KIND_MASK 0x60U
#define SYNDROME_RNR 0x20U
#define SYNDROME_NAK 0x60U
#define SYNDROME_REFUSES 0x20U /* set in both kinds of NAK */
#define SYNDROME_VALUE_MASK 0x1fU
#define NAK_SEQUENCE_ERROR 0
#define NAK_INVALID_REQUEST 1

const char *nak_reason(uint32_t syndrome);
uint32_t rnr_wait_us(uint32_t syndrome);

#endif
