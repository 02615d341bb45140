/* SPDX-License-Identifier: BSD-3-Clause */
/* The grammar of names: [rdma:]DEVICE[:NUMBER][+DEVICE[:NUMBER]...][,OPTION...] */
#ifndef NAME_H
#define NAME_H

#include "sniffer.h"

#define DEVICE_NAME_SIZE 64 /* IB_DEVICE_NAME_MAX */

#define MAX_PORTS 32

enum ring_kind {
	RING_DEFAULT,
	RING_VERBS,
	RING_DIRECT,
	RING_STRIDING,
	RING_NETDEV,
};

struct port_name {
	char device[DEVICE_NAME_SIZE]; /* an RDMA device or an interface; safe in a path */
	uint32_t number;	       /* 0 if none was given */
};

struct name {
	struct port_name ports[MAX_PORTS];
	uint32_t port_count; /* 0 for "any" */
	uint64_t buffer;     /* bytes; 0 for the default */
	enum ring_kind ring;
	bool promisc;
	bool decap;
};

int name_parse(const char *text, struct name *name, struct sniffer_message *message);

#endif
