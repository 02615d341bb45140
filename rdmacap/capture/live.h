/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a port through the engine. Failures end the program. */
#ifndef LIVE_H
#define LIVE_H

#include <signal.h>

#include "capture/selector.h"

#define MAX_BUFFER_KIB (INT32_MAX / KIB)

struct live_request {
	const char *port; /* with or without "rdma:"; NULL for the first active one */
	const char *filter;
	uint32_t snaplen; /* 0 for whole packets */
	uint32_t buffer_kib;

	/*
	 * If set, this thread, those it starts and their memory stay on the adapter's NUMA node. It
	 * is called once that is so, and before any packet can arrive.
	 */
	void (*placed)(void *user);
	void *user;
};

struct live {
	struct sniffer *sniffer;
	struct sniffer_batch *batch;
	char *name;
	int link; /* a DLT_ value */
	uint32_t snaplen;
	struct selector selector; /* its filter is NULL if every packet passes */
};

/* Set by SIGINT, SIGTERM and SIGHUP once a port is open. */
extern volatile sig_atomic_t live_interrupted;

/* A port's full name, for g_free(). */
char *live_name(const char *port);

void live_open(struct live *live, const struct live_request *request);

/* Says so and returns false if the port stays armed. */
bool live_close(struct live *live);

/* Returns early for packets or one of those signals. */
void live_wait(const struct live *live, uint64_t timeout_ns);

struct provenance live_provenance(const struct live *live);
void live_say_counts(uint64_t captured, const struct provenance *counts);

#endif
