/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef WIRE_ICRC_H
#define WIRE_ICRC_H

#include "wire/packet.h"

/*
 * The invariant CRC that a packet should end with, as its four bytes read on the wire. The packet's
 * own `icrc` must be set. Only a program that calls this needs the CRC library.
 */
uint32_t icrc_expected(const struct wire_packet *packet);

static inline uint32_t icrc_found(const struct wire_packet *packet)
{
	return (uint32_t)wire_number(packet->icrc, ICRC_SIZE);
}

#endif
