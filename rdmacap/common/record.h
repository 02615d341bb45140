/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RECORD_H
#define RECORD_H

#include "wire/packet.h"

#define MAX_SNAPLEN 262144
#define BATCH_RECORDS 64U

struct record {
	struct span bytes;
	uint64_t time;	/* nanoseconds since 1970 */
	uint64_t frame; /* its number in its own file, as Wireshark counts */
	int link;	/* a DLT_ value */
	uint32_t point; /* where it was seen; see capture/point.h */
};

/* Captured packets. Their bytes last until the next batch is asked for. */
struct batch {
	uint32_t count;
	struct record records[BATCH_RECORDS];
};

#define EACH_RECORD(record, batch)                                                                 \
	for (const struct record *(record) = (batch)->records;                                     \
	     (record) < (batch)->records + (batch)->count; (record)++)

enum read_result {
	READ_FAILED = -1,
	READ_END,
	READ_PACKET, /* or a batch, of which a filter may have left none */
	READ_IDLE,   /* the next read may wait, so this is the time to flush */
};

/* A count that a capture may or may not state. */
struct known {
	uint64_t value;
	bool known;
};

#endif
