/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a port through the engine, and reading it. A failure to open ends the program. */
#ifndef LIVE_H
#define LIVE_H

#include <signal.h>

#include "capture/counters/sampler.h"
#include "capture/owners/owners.h"
#include "capture/selector.h"

#define MAX_BUFFER_KIB (INT32_MAX / KIB)

struct live_request {
	const char *port; /* with or without "rdma:"; NULL for the first active one */
	const char *filter;
	uint32_t snaplen; /* 0 for whole packets */
	uint32_t buffer_kib;
	bool packets_only; /* ask the adapter for neither owners nor counters */
	bool no_counters;  /* the caller has a sampler of its own */

	/*
	 * If set, this thread, those it starts and their memory stay on the adapter's NUMA node. It
	 * is called once that is so, and before any packet can arrive.
	 */
	void (*placed)(void *user);
	void *user;
};

struct live {
	const struct sniffer_engine *engine;
	struct sniffer *sniffer;
	struct sniffer_batch *batch;
	struct owners *owners; /* either may be NULL */
	struct sampler *sampler;
	char *name;
	int link; /* a DLT_ value */
	uint32_t snaplen;
	struct selector selector; /* its filter is NULL if every packet passes */
	struct sniffer_message failure;
	uint64_t packets;

	/* The time covered, on the system's clock. The second is 0 until the end has come. */
	uint64_t since;
	uint64_t until;

	uint64_t duration; /* or 0 */
	uint64_t began;	   /* these two are on the monotonic clock */
	uint64_t stopped;
	uint64_t unclocked;   /* packets since the clock was read */
	uint64_t drained;     /* packets since the end came */
	uint32_t short_reads; /* that did not fill a batch, since it last waited */
	bool idled;
	bool over;
};

/* How often SIGINT, SIGTERM or SIGHUP has come since a port was opened. */
extern atomic_int live_interruptions;

/* For a program that counts those before it opens a port. */
void live_catch_signals(void);

/* Until this time on the monotonic clock, or an interruption. */
void live_sleep_until(uint64_t deadline);

/* A port's full name, for g_free(). */
char *live_name(const char *port);

/* Each port becomes a point, in the engine's order. */
void live_open(struct live *live, const struct live_request *request, struct points *points);

/* Returns false if the port cannot be opened. `message` says why, or has the warnings. */
bool live_try_open(struct live *live, const struct live_request *request, struct points *points,
		   struct sniffer_message *message);

/* Says so and returns false if the port stays armed. */
bool live_close(struct live *live);

enum read_result live_read(struct live *live, struct batch *batch);
void live_stop(struct live *live);

/* A link's change is heard of only in a wait, which a flood leaves no time for. */
void live_hear_link(const struct live *live);

/* Of one port, since the open. Any thread may ask. */
struct drops live_drops(const struct live *live, uint32_t port);

/* Of one point, up to the newest sample. Any thread may ask. For counter_set_clear(). */
struct counter_set live_counters(const struct live *live, const struct point *point);

/* Gives each port's part its ending and its counters, as of now. */
void live_end_parts(const struct live *live, const struct points *points);

/* Likewise without waiting for the firmware: from each port's drops, and the newest sample. */
void live_note_parts(const struct live *live, const struct points *points,
		     const struct drops *drops);

/* The closing line, for g_free(); and said. */
char *live_counts_text(uint64_t captured, const struct drops *drops);
void live_say_counts(uint64_t captured, const struct drops *drops);

#endif
