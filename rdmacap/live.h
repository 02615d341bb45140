/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a port, through libpcap like any other client. Failures end the program. */
#ifndef LIVE_H
#define LIVE_H

#include <pcap/pcap.h>
#include <signal.h>

#include "record.h"

#define MAX_SNAPLEN 262144
#define MAX_BUFFER_KIB (INT32_MAX / KIB)

struct live_request {
	const char *port; /* with or without "rdma:"; NULL for the first active one */
	const char *filter;
	uint32_t snaplen; /* 0 for whole packets */
	uint32_t buffer_kib;
};

struct live {
	pcap_t *pcap; /* non-blocking, with nanosecond times */
	char *name;
	bool filtered;
	struct sniffer *watch; /* the same ports, for what libpcap cannot tell; may be NULL */
};

/* Set by SIGINT, SIGTERM and SIGHUP once a port is open. */
extern volatile sig_atomic_t live_interrupted;

#define LIVE_OPTIONS "i:s:B:"
#define CLOSING_LINE "%ju packets captured, %ju dropped, %ju dropped by the port"

/* Returns false if the option is none of LIVE_OPTIONS. */
bool live_option(struct live_request *request, int option, const char *value);

/* A port's full name, for free(). */
char *live_name(const char *port);

/* Keeps this thread, those it starts and their memory on the adapter's NUMA node. */
void live_settle_near(const char *port);

void live_open(struct live *live, const struct live_request *request);
void live_close(struct live *live);
void live_compile(const struct live *live, const char *filter, struct bpf_program *program);

/* Returns early for packets or one of those signals. */
void live_wait(const struct live *live, uint64_t timeout_ns);

struct provenance live_provenance(const struct live *live);

static inline uint64_t live_time(const struct pcap_pkthdr *header)
{
	return (uint64_t)header->ts.tv_sec * NS_PER_S + (uint64_t)header->ts.tv_usec;
}

#endif
