// SPDX-License-Identifier: BSD-3-Clause
/* A CRC-32 over the packet, with ones in place of each field that a switch or router may change. */
#include "wire/icrc.h"

#include <byteswap.h>
#include <libdeflate.h>
#include <string.h>

#define MAX_IPV4_HEADER 60

/* A packet with no more than this after its BTH, such as an ACK, is summed in one piece. */
#define SHORT_REST 32U

uint32_t icrc_expected(const struct wire_packet *packet)
{
	const uint8_t *const bth = (const void *)packet->bth;
	const uint8_t *const first = packet->ipv4   ? (const void *)packet->ipv4
				     : packet->ipv6 ? (const void *)packet->ipv6
						    : bth;
	const size_t size = (size_t)(bth - first) + sizeof(struct bth);
	const size_t rest = (size_t)(packet->icrc - (const uint8_t *)(packet->bth + 1));
	const size_t copied = rest <= SHORT_REST ? size + rest : size;
	uint32_t crc;
	struct PACKED {
		struct lrh lrh;
		union {
			struct ipv4_header ipv4;
			struct ipv6_header ipv6;
			uint8_t bytes[MAX_IPV4_HEADER + sizeof(struct udp_header) +
				      sizeof(struct bth) + SHORT_REST];
		};
	} masked;
	uint8_t *const masked_bth = masked.bytes + (bth - first);

	/* Only a packet that stays in its subnet keeps its LRH, less the virtual lane. */
	memset(&masked.lrh, 0xff, sizeof(masked.lrh));
	if (first == bth) {
		masked.lrh = *packet->lrh;
		masked.lrh.lane_version |= 0xf0;
	}
	memcpy(masked.bytes, first, copied);
	if (packet->ipv4) {
		masked.ipv4.traffic_class = masked.ipv4.hop_limit = 0xff;
		masked.ipv4.checksum = 0xffff;
	} else if (packet->ipv6) {
		masked.ipv6.version_class_flow |= htobe32(0x0fffffff);
		masked.ipv6.hop_limit = 0xff;
	}
	if (packet->udp)
		memset(masked_bth - sizeof(packet->udp->checksum), 0xff,
		       sizeof(packet->udp->checksum));
	masked_bth[offsetof(struct bth, congestion_qp)] = 0xff;

	crc = libdeflate_crc32(0, &masked, sizeof(masked.lrh) + copied);
	if (rest > SHORT_REST)
		crc = libdeflate_crc32(crc, packet->bth + 1, rest);
	/* It is sent least significant byte first. */
	return bswap_32(crc);
}
