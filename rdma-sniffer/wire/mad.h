/* SPDX-License-Identifier: BSD-3-Clause */
/* Management datagrams, and the connection manager's messages among them. */
#ifndef WIRE_MAD_H
#define WIRE_MAD_H

#include "wire/packet.h"

struct PACKED mad_header {
	uint8_t base_version;
	uint8_t management_class;
	uint8_t class_version;
	uint8_t method;
	__be16 status;
	__be16 class_specific;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
};

#define MAD_CLASS_CM 0x07
#define MAD_GENERAL_QP 1 /* QP 0 takes subnet management, and QP 1 the rest */

/* The packet's datagram, if it is one and its header was captured. */
const struct mad_header *mad_of(const struct wire_packet *packet);

/* These give NULL for a number that has no name here. */
const char *mad_class_name(const struct mad_header *mad);
const char *mad_method_name(const struct mad_header *mad);
const char *mad_attribute_name(const struct mad_header *mad);

/* Attributes of the CM class. */
enum cm_message {
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
	CM_LAP,
	CM_APR,
};

enum cm_field {
	CM_ID,
	CM_PEER_ID,
	CM_SERVICE,
	CM_QP,
	CM_PEER_QP,
	CM_PSN, /* the first that the sender of the message will receive */
	CM_TRANSPORT,
	CM_MTU,
	CM_RESOURCES,
	CM_DEPTH,
	CM_RETRIES,
	CM_RNR_RETRIES,
	CM_ACK_TIMEOUT,
	CM_PKEY,
	CM_QKEY,
	CM_STATUS,
	CM_REASON,
	CM_FIELDS,
};

struct cm {
	enum cm_message message;
	uint32_t fields; /* which of the values the message has, and were captured */
	uint64_t values[CM_FIELDS];
};

bool cm_decode(const struct wire_packet *packet, struct cm *cm);
const char *cm_reject_reason(uint64_t reason);

static inline bool cm_has(const struct cm *cm, enum cm_field field)
{
	return cm->fields >> field & 1;
}

/* librdmacm's service IDs hold a port space and a port. Returns the port, or -1. */
static inline int32_t cm_service_port(uint64_t service)
{
	return service >> 24 == 1 ? (uint16_t)service : -1;
}

#endif
