/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef RECORD_H
#define RECORD_H

#include "sniffer.h"
#include "wire/packet.h"

#define MAX_SNAPLEN 262144

/* A captured packet, valid until the next is asked for. */
struct record {
	struct span bytes;
	uint64_t time; /* nanoseconds since 1970 */
	int link;      /* a DLT_ value */
};

enum read_result {
	READ_FAILED = -1,
	READ_END,
	READ_PACKET,
	READ_IDLE, /* the next read may wait, so this is the time to flush */
};

/* A count that a capture may or may not state. */
struct known {
	uint64_t value;
	bool known;
};

/* What a capture says of itself. */
struct provenance {
	struct known dropped;		  /* by the ring */
	enum sniffer_certainty certainty; /* of that */
	struct known port_dropped;
	struct known link_changes;
	uint64_t since;	 /* when those began to be counted, or 0 */
	bool unfiltered; /* known to be */
	char ports[256]; /* their names, or empty */
};

/* "12", "at most 12" or "some". */
struct drops_text {
	char text[32];
};

struct drops_text drops_text(uint64_t dropped, enum sniffer_certainty certainty);

#endif
