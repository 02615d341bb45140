/* SPDX-License-Identifier: BSD-3-Clause */
/* One short capture of a port's own traffic, and what it showed. */
#ifndef SETUP_TRIAL_H
#define SETUP_TRIAL_H

#include "sniffer.h"

#define WAYS (SNIFFER_FOREIGN + 1)
#define MAX_BOND_MEMBERS 8

struct subject {
	const char *name;
	struct sniffer *watch; /* for the port's counters */
	uint32_t ports;
	uint32_t members;
	bool has_rings;
	bool is_mlx5;
	bool is_chelsio;
	bool infiniband;
	bool counts_copies;
	bool virtual_function;
	bool switchdev;
};

struct trial {
	const char *label;
	const char *options;
	uint32_t snaplen; /* 0 for whole packets */
	enum sniffer_direction direction;
	enum sniffer_clock clock;
	bool stalls; /* the reader stops for a while, so that the ring overflows */
	bool first_direction_only;
	bool (*suits)(const struct subject *subject);
};

/* Counters of the adapter's that may move during a trial. */
enum witness {
	WITNESS_PAUSES,
	WITNESS_BAD_FRAMES,
	WITNESS_OVERSIZED,
	WITNESS_FIRST_OF_DROPS,
	WITNESSES = WITNESS_FIRST_OF_DROPS + 4,
};

extern const char *const witness_names[WITNESSES];

struct movement {
	uint64_t amount;
	bool exists;
};

struct score {
	bool tried;
	struct sniffer_message failure; /* empty if it ran */
	struct sniffer_setup setup;
	struct sniffer_stats stats;

	uint64_t began;
	uint64_t ended;
	uint64_t last_time;
	uint64_t clock_offset; /* from an unsynced stamp to the system's time, roughly */

	/* Between those two times. */
	uint64_t frames;
	uint64_t captured; /* of the kind that the port counts */
	uint64_t counted;
	uint64_t at_the_edges; /* of that kind, from while the counters were being read */
	uint64_t edges_end;
	struct movement witnesses[WITNESSES];
	struct movement members[MAX_BOND_MEMBERS]; /* frames that each carried */

	uint64_t wrong_lengths;
	uint64_t wrong_times;
	uint64_t reordered;
	uint64_t least_age; /* from a stamp to the read of its packet */
	uint32_t longest;
	uint64_t pauses;
	uint64_t with_fcs;
	struct way_score {
		uint64_t frames;
		uint64_t tagged;
		uint64_t icrcs; /* that could be checked */
		uint64_t wrong_icrcs;
		uint64_t wrong_checksums;
	} ways[WAYS];
};

void trial_run(const struct trial *trial, const struct subject *subject, struct score *score);

/* The port's packets a second while nothing sniffs. */
uint64_t trial_idle_rate(const struct subject *subject);

/* Opens up to `most` captures at once, and returns how many of them are all given packets. */
uint32_t trial_crowd(const struct subject *subject, uint32_t most, struct sniffer_message *refusal);

static inline uint64_t score_rate(const struct score *score, uint64_t packets)
{
	return (uint64_t)((double)packets * 1e9 / (double)(score->ended - score->began));
}

#endif
