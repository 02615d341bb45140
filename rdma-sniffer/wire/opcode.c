// SPDX-License-Identifier: BSD-3-Clause
#include "wire/opcode.h"

#include "base/util.h"

const struct field_format field_formats[] = {
	[FIELD_QKEY] = { "qkey", 4, 0, false },
	[FIELD_SOURCE_QP] = { "srcqp", 4, 1, false },
	[FIELD_SRQ] = { "srq", 4, 1, false },
	[FIELD_FLUSH] = { "flush", 4, 0, false },
	[FIELD_VA] = { "va", 8, 0, false },
	[FIELD_RKEY] = { "rkey", 4, 0, false },
	[FIELD_DMA_LENGTH] = { "dmalen", 4, 0, true },
	[FIELD_ADD] = { "add", 8, 0, true },
	[FIELD_SWAP] = { "swap", 8, 0, true },
	[FIELD_COMPARE] = { "compare", 8, 0, true },
	[FIELD_SYNDROME] = { "syndrome", 1, 0, false },
	[FIELD_MSN] = { "msn", 3, 0, true },
	[FIELD_ORIGINAL] = { "original", 8, 0, true },
	[FIELD_IMMEDIATE] = { "imm", 4, 0, false },
	[FIELD_INVALIDATE] = { "invalidate", 4, 0, false },
};

const char *const verb_names[] = {
	[VERB_UNKNOWN] = "unknown", [VERB_SEND] = "send",     [VERB_WRITE] = "write",
	[VERB_READ] = "read",	    [VERB_ATOMIC] = "atomic", [VERB_FLUSH] = "flush",
	[VERB_ACK] = "ack",	    [VERB_CNP] = "cnp",
};

#define DETH (HAS(QKEY) | HAS(SOURCE_QP))
#define RETH (HAS(VA) | HAS(RKEY) | HAS(DMA_LENGTH))
#define ATOMIC (HAS(VA) | HAS(RKEY) | HAS(COMPARE))
#define AETH (HAS(SYNDROME) | HAS(MSN))
#define IMM HAS(IMMEDIATE)

#define FIRST .first = true
#define MIDDLE .first = false
#define LAST .last = true
#define ONLY .first = true, .last = true
#define DATA .payload = true
#define RESPONSE .response = true

#define ROW(transport, code, label, kind, mask, ...)                                               \
	[TRANSPORT_##transport << TRANSPORT_SHIFT |                                                \
		(code)] = { #transport " " #label, VERB_##kind, .fields = (mask), __VA_ARGS__ }

/* clang-format off */
/* `extra` is what the transport adds to each request. */
#define UNRELIABLE(t, extra)                                                                       \
	ROW(t, 0x00, SEND_FIRST, SEND, extra, FIRST, DATA),                                        \
	ROW(t, 0x01, SEND_MIDDLE, SEND, extra, MIDDLE, DATA),                                      \
	ROW(t, 0x02, SEND_LAST, SEND, extra, LAST, DATA),                                          \
	ROW(t, 0x03, SEND_LAST_IMM, SEND, (extra) | IMM, LAST, DATA),                              \
	ROW(t, 0x04, SEND_ONLY, SEND, extra, ONLY, DATA),                                          \
	ROW(t, 0x05, SEND_ONLY_IMM, SEND, (extra) | IMM, ONLY, DATA),                              \
	ROW(t, 0x06, WRITE_FIRST, WRITE, (extra) | RETH, FIRST, DATA),                             \
	ROW(t, 0x07, WRITE_MIDDLE, WRITE, extra, MIDDLE, DATA),                                    \
	ROW(t, 0x08, WRITE_LAST, WRITE, extra, LAST, DATA),                                        \
	ROW(t, 0x09, WRITE_LAST_IMM, WRITE, (extra) | IMM, LAST, DATA),                            \
	ROW(t, 0x0a, WRITE_ONLY, WRITE, (extra) | RETH, ONLY, DATA),                               \
	ROW(t, 0x0b, WRITE_ONLY_IMM, WRITE, (extra) | RETH | IMM, ONLY, DATA)

#define RELIABLE(t, extra)                                                                         \
	UNRELIABLE(t, extra),                                                                      \
	ROW(t, 0x0c, READ_REQUEST, READ, (extra) | RETH, ONLY),                                    \
	ROW(t, 0x0d, READ_RESPONSE_FIRST, READ, AETH, FIRST, DATA, RESPONSE),                      \
	ROW(t, 0x0e, READ_RESPONSE_MIDDLE, READ, 0, MIDDLE, DATA, RESPONSE),                       \
	ROW(t, 0x0f, READ_RESPONSE_LAST, READ, AETH, LAST, DATA, RESPONSE),                        \
	ROW(t, 0x10, READ_RESPONSE_ONLY, READ, AETH, ONLY, DATA, RESPONSE),                        \
	ROW(t, 0x11, ACK, ACK, AETH, ONLY, RESPONSE),                                              \
	ROW(t, 0x12, ATOMIC_ACK, ATOMIC, AETH | HAS(ORIGINAL), ONLY, RESPONSE),                    \
	ROW(t, 0x13, COMPARE_SWAP, ATOMIC, (extra) | ATOMIC | HAS(SWAP), ONLY),                    \
	ROW(t, 0x14, FETCH_ADD, ATOMIC, (extra) | ATOMIC | HAS(ADD), ONLY),                        \
	ROW(t, 0x16, SEND_LAST_INVALIDATE, SEND, (extra) | HAS(INVALIDATE), LAST, DATA),           \
	ROW(t, 0x17, SEND_ONLY_INVALIDATE, SEND, (extra) | HAS(INVALIDATE), ONLY, DATA)

#define PERSISTENT(t, extra)                                                                       \
	ROW(t, 0x1c, FLUSH, FLUSH, (extra) | HAS(FLUSH) | RETH, ONLY),                             \
	ROW(t, 0x1d, ATOMIC_WRITE, ATOMIC, (extra) | RETH, ONLY, DATA)

/* clang-format on */

const struct opcode opcodes[] = {
	RELIABLE(RC, 0),
	PERSISTENT(RC, 0),
	UNRELIABLE(UC, 0),
	RELIABLE(DC, 0),
	ROW(DC, 0x15, CONNECT, UNKNOWN, 0, ONLY),
	ROW(UD, 0x04, SEND_ONLY, SEND, DETH, ONLY, DATA),
	ROW(UD, 0x05, SEND_ONLY_IMM, SEND, DETH | IMM, ONLY, DATA),
	[0x80] = { "CNP", VERB_CNP }, /* InfiniBand's */
	[0x81] = { "CNP", VERB_CNP }, /* RoCE v2's */
	RELIABLE(XRC, HAS(SRQ)),
	PERSISTENT(XRC, HAS(SRQ)),
};

/* WRITEs; the ACK; endpoint request and response; SACK, NACK and probe. */
bool opcode_is_mrc(uint8_t opcode)
{
	return (opcode >= 0xc6 && opcode <= 0xcb) || opcode == 0xd1 || opcode == 0xd8 ||
	       opcode == 0xd9 || (opcode >= 0xdc && opcode <= 0xde);
}

const char *nak_reason(uint32_t syndrome)
{
	static const char *const reasons[] = {
		"sequence error",	    "invalid request",	  "remote access error",
		"remote operational error", "invalid RD request",
	};
	const uint32_t code = syndrome & SYNDROME_VALUE_MASK;

	return code < ARRAY_SIZE(reasons) ? reasons[code] : "reserved code";
}

/* From code 2 on, the waits are 2 or 3 times a power of two, in units of 10 us. */
uint32_t rnr_wait_us(uint32_t syndrome)
{
	const uint32_t code = syndrome & SYNDROME_VALUE_MASK ? syndrome & SYNDROME_VALUE_MASK : 32;

	return code == 1 ? 10 : (20 + code % 2 * 10) << (code / 2 - 1);
}
