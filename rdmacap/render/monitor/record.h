/* SPDX-License-Identifier: BSD-3-Clause */
/* What monitor knows of each port: from the current interval, and since it started. */
#ifndef MONITOR_RECORD_H
#define MONITOR_RECORD_H

#include <stdio.h>

#include "findings/verdict.h"
#include "render/watch/figures.h"

/* Of a port's pairs of a job and a peer, this many keep their names. The rest become one. */
#define MAX_SERIES 50U
#define OTHER_PEERS "other"

struct peer_series {
	char job[MAX_OWNER_TEXT + 1]; /* empty if there is none */
	struct address_text peer;
	struct figures figures;
};

/* What can be added up over the intervals. */
struct port_counts {
	struct port_figures counters;
	double sampled_seconds;
	uint64_t packets;
	uint64_t dropped;
	uint64_t shed;
	uint64_t failed_samples;
	struct figures flows;
	uint64_t findings[FINDING_KINDS]; /* warnings and errors */
};

struct port_record {
	char *name;
	bool present;
	bool link_up;
	struct counter_set counters;
	struct drops drops; /* of the sample */
	GArray *series;	    /* the worst first */
	struct port_counts recent;
	struct port_counts total; /* of the intervals that have ended */
};

struct noted_finding {
	const struct port_record *port;
	enum finding_kind kind;
	enum severity severity;
	char *text;
};

struct monitor_record {
	GPtrArray *ports;
	GArray *findings;   /* struct noted_finding */
	char *not_sampled;  /* why the interval has no whole sample; or NULL */
	enum health health; /* of the interval */
	uint64_t time;	    /* of its end, since 1970 */
	double seconds;
	bool running;
};

void record_start(struct monitor_record *record);
void record_free(struct monitor_record *record);

/* Adds it if need be. A port that vanishes stays, so that its absence shows. */
struct port_record *record_port(struct monitor_record *record, const char *name);

void record_begin_interval(struct monitor_record *record);
void record_sample(struct monitor_record *record, struct snapshot *snapshot, double seconds);

/* Of a snapshot without packets, whose points have the counters of the whole interval. */
void record_counters(struct monitor_record *record, struct snapshot *snapshot);
void record_end_interval(struct monitor_record *record, double seconds);

void write_record_line(const struct monitor_record *record, FILE *file);

/* In Prometheus's text format, for g_free(). */
char *record_metrics(const struct monitor_record *record);

#endif
