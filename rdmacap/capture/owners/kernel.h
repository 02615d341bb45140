/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers a question about a flow's local QP, from the kernel's RDMA netlink and from /proc. */
#ifndef OWNERS_KERNEL_H
#define OWNERS_KERNEL_H

#include "capture/owners/owner.h"
#include "sniffer.h"

enum side {
	SIDE_RECEIVER,
	SIDE_SENDER,
	SIDES,
};

struct question {
	uint64_t flow; /* these three are the asker's own */
	enum side side;
	uint64_t since;

	uint32_t point;
	struct host_address peer;
	uint32_t qp;
	bool is_remote; /* that is the peer's QP, and ours has to be searched for */
	bool response;	/* of the packet, as is the PSN */
	uint32_t psn;

	uint64_t asked; /* on the monotonic clock */
	uint64_t asked_since_boot;

	/* The answer. */
	bool expired; /* it waited until the number could have been another QP's */
	char *text;   /* as owner_text(), or NULL if the kernel told nothing */
};

struct kernel;

struct kernel *kernel_open(const struct sniffer_engine *engine, const struct sniffer *sniffer);
void kernel_close(struct kernel *kernel);

/* Asks about one QP at most. Returns false if only kernel_search() can answer. */
bool kernel_look_up(struct kernel *kernel, struct question *question);

/* Lists all of the port's QPs, unless it has done so since the listings were last forgotten. */
void kernel_search(struct kernel *kernel, struct question *question);
void kernel_forget_listings(struct kernel *kernel);

/* How many QPs it has asked about so far. */
uint64_t kernel_queries(const struct kernel *kernel);

#endif
