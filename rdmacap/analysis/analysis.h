/* SPDX-License-Identifier: BSD-3-Clause */
/* All that is learned from a capture, in one pass. */
#ifndef REPORT_ANALYSIS_H
#define REPORT_ANALYSIS_H

#include "analysis/pairing.h"
#include "capture/input.h"

#define NO_PKEY UINT32_MAX

/* What one address sent to another. The key's number is the P_Key. */
struct talk {
	struct key key;
	uint64_t packets;
	uint64_t bytes;
};

enum traffic {
	TRAFFIC_RDMA,
	TRAFFIC_MANAGEMENT,
	TRAFFIC_CNP,
	TRAFFIC_PAUSE,
	TRAFFIC_TCP,
	TRAFFIC_UDP,
	TRAFFIC_IP,
	TRAFFIC_ARP,
	TRAFFIC_OTHER,
	TRAFFIC_UNREADABLE,
	TRAFFICS,
};

extern const struct traffic_name {
	const char *key;
	const char *words;
} traffic_names[TRAFFICS];

struct analysis {
	struct report_clock clock;
	struct pairing pairing;
	GHashTable *talks;
	struct timeline timeline;
	struct tally traffic[TRAFFICS]; /* of packets */
	uint64_t wrong_icrcs;
	uint64_t cut;	/* RDMA packets whose headers the snapshot ends in */
	uint8_t paused; /* a bit for each priority */
	bool infiniband;

	struct coverage coverage; /* the caller sets it */
};

void analysis_start(struct analysis *analysis, bool traced);
void analysis_take(struct analysis *analysis, const struct record *record,
		   const struct wire_packet *packet);
void analysis_free(struct analysis *analysis);

#endif
