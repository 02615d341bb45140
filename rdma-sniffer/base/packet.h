/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef BASE_PACKET_H
#define BASE_PACKET_H

#include <stdint.h>

struct sniffer_packet {
	const uint8_t *data; /* in the ring */
	uint32_t caplen;     /* bytes at data, which may exceed the snapshot length */
	uint32_t len;	     /* bytes on the wire */
	uint64_t time;	     /* nanoseconds since 1970 */
};

#endif
