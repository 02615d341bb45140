/* SPDX-License-Identifier: BSD-3-Clause */
/* One stream of packets in time order. A port is one source, or for software RDMA, two. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "host/counters.h"
#include "keeper/client.h"
#include "source/view/view.h"

#define SOURCE_FDS 3
#define MAX_SOURCES ((size_t)2 * MAX_PORTS)

enum source_state {
	SOURCE_IDLE,	   /* a descriptor will turn readable when there is more */
	SOURCE_PENDING,	   /* there is more, and a descriptor is or will soon be readable */
	SOURCE_UNSIGNALLED /* there is more, and no descriptor need say so */
};

/*
 * Where a port's traffic begins to arrive in steps, packets from between the steps are left out:
 * the others of that time are missing, and nothing has counted them. Times are the system's.
 */
struct partial_start {
	uint64_t from;
	uint64_t last_step; /* without a packet before this, the port was idle and nothing is left
			       out */
	uint64_t until;	    /* 0 once that is past */
};

struct source {
	const struct source_ops *ops;
	struct port port;
	uint8_t port_index;  /* among the capture's ports */
	uint32_t omissions;  /* of the whole port, in its first source */
	int fds[SOURCE_FDS]; /* to wait on, or -1; the last is the keeper's */
	uint32_t kept;	     /* bytes of each packet that reach memory, or UINT32_MAX */
	uint64_t delay;	     /* nanoseconds from a packet's time until it can be taken, at most */
	bool copies;	     /* a batch leaves the ring, so no descriptor stands for it */

	struct keeper keeper;
	struct partial_start partial;
	struct counters counters;
	struct direction direction;

	enum sniffer_link link;
	bool decap;
	uint32_t snaplen;
	uint32_t ifindex;
	struct gap gap;

	/* Why it has ended, to be reported once it is empty. */
	struct sniffer_message failure;
};

struct source_request {
	const struct name *name;
	const struct sniffer_config *config;
	uint32_t needed; /* bytes of each packet */
};

struct source_ops {
	size_t size; /* of the structure that begins with a struct source */

	bool secondary; /* another source of the same port reads that port's counters */

	/* After a failure, close() still follows. */
	int (*open)(struct source *source, const struct source_request *request,
		    struct sniffer_message *message);
	/* A forked child passes `inherited`, and must leave the parent's capture alone. */
	void (*close)(struct source *source, bool inherited);

	/* Gives back the last packets, and lends up to SNIFFER_BATCH more. May set the failure. */
	uint32_t (*take)(struct source *source, struct sniffer_packet *packets);
	enum source_state (*poll)(struct source *source);

	/* Optional. */
	void (*stats)(struct source *source, struct sniffer_stats *stats); /* amends the port's */
	int (*start)(struct source *source,
		     struct sniffer_message *message); /* once all are open */
	void (*describe)(const struct source *source, struct sniffer_setup *setup);
	bool (*visit)(struct source *source, struct sniffer_visitor *visitor);
	void (*woken)(struct source *source, int fd);
	bool (*crowded)(struct source *source); /* holding its packets back would soon lose some */
	bool (*rest)(struct source *source); /* if few packets wait, asks for an event after more */
	void (*hint_filter)(struct source *source, const void *instructions, uint32_t count);
};

extern const struct source_ops hardware_source, netdev_source, chelsio_source, siw_loopback_source,
	rxe_loopback_source, statistics_source, tracer_source;

struct source *source_open(const struct source_ops *ops, const struct port *port,
			   const struct source_request *request, struct sniffer_message *message);
int source_start(struct source *source, struct sniffer_message *message);

/* Fails if the port stays armed. */
int source_close(struct source *source, bool inherited, struct sniffer_message *message);

/* Refills the batch at `next`, which has room for SNIFFER_BATCH packets. */
int source_borrow(struct source *source, struct sniffer_batch *batch,
		  struct sniffer_message *message);
enum source_state source_poll(struct source *source);
void source_woken(struct source *source, uint32_t which);

/* Adds to them. */
void source_stats(struct source *source, struct sniffer_stats *stats);

static inline bool source_has_failed(const struct source *source)
{
	return source->failure.text[0];
}

#endif
