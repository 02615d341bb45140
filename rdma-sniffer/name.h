/* SPDX-License-Identifier: BSD-3-Clause */
/* The grammar of names: [rdma:]DEVICE[:NUMBER][,OPTION...] */
#ifndef NAME_H
#define NAME_H

#include "sniffer.h"

#define DEVICE_NAME_SIZE 64 /* IB_DEVICE_NAME_MAX */

enum ring_kind {
	RING_DEFAULT,
	RING_VERBS,
	RING_DIRECT,
	RING_STRIDING,
};

struct port_name {
	char device[DEVICE_NAME_SIZE]; /* an RDMA device or an interface; safe in a path */
	uint32_t number;	       /* 0 if none was given */
};

struct name {
	struct port_name port;
	uint64_t buffer; /* bytes; 0 for the default */
	enum ring_kind ring;
};

int name_parse(const char *text, struct name *name, struct sniffer_message *message);

#endif
