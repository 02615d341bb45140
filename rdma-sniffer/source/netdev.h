/* SPDX-License-Identifier: BSD-3-Clause */
/* libpcap's own Linux capture, as a source. It cannot lend packets: they are visited, or copied. */
#ifndef SOURCE_NETDEV_H
#define SOURCE_NETDEV_H

#include <pcap/pcap.h>

#include "source/source.h"

struct netdev {
	struct source source;
	pcap_t *pcap;
	struct bpf_program
		fixed_filter; /* the source's own, for what came before the kernel had it */

	/* Optional: whether a packet belongs to the capture. */
	bool (*select)(struct netdev *netdev, const struct sniffer_packet *packet);

	struct sniffer_visitor *visitor;
	uint64_t booted; /* on the system clock */
	uint8_t *copies;
	uint8_t *free;
	struct sniffer_packet *packets;
	uint32_t count;
	_Atomic uint64_t dropped;
	uint64_t count_at; /* when the reader next adds to that, on the monotonic clock */
	bool emptied;	   /* the last take found no more */
	bool ended;
};

struct netdev_choice {
	const char *interface;
	const char *filter; /* for the kernel, or NULL for the reader's own */
	int protocol;	    /* to bind to, or 0 for all */
	bool promiscuous;
};

/* For a source that is built on this one. */
int netdev_open(struct netdev *netdev, const struct netdev_choice *choice,
		const struct source_request *request, struct sniffer_message *message);
void netdev_close(struct source *source, bool inherited);
uint32_t netdev_take(struct source *source, struct sniffer_packet *packets);
enum source_state netdev_poll(struct source *source);
void netdev_stats(struct source *source, struct sniffer_stats *stats);

#endif
