/* SPDX-License-Identifier: BSD-3-Clause */
/* Header layouts. Packets lie at any address, so every structure is packed. */
#ifndef WIRE_HEADERS_H
#define WIRE_HEADERS_H

#include <endian.h>
#include <linux/types.h>
#include <net/ethernet.h>
#include <stdint.h>

#include "base/util.h"

#define PACKED __attribute__((packed))

#define ETHERTYPE_ROCE_V1 0x8915
#define ETHERTYPE_CONTROL 0x8808
#define ETHERTYPE_ERSPAN_2 0x88be /* in GRE; type I too */
#define ETHERTYPE_ERSPAN_3 0x22eb
#define ETHERTYPE_VN_TAG 0x8926
#define ETHERTYPE_ARISTA 0xd28b
#define ROCE_PORT 4791
#define MRC_OTHER_PORT 4971 /* its specification gives both */
#define ULTRA_ETHERNET_PORT 4793
#define VXLAN_PORT 4789
#define VLAN_TYPES                                                                                 \
	{                                                                                          \
		ETH_P_8021Q, ETH_P_8021AD, ETH_P_QINQ1                                             \
	}

#define MASK_24 0xffffffU /* of a QP number or a PSN */
#define ECN_MASK 3U
#define ECN_MARKED 3U

struct PACKED vlan_tag {
	__be16 control;
	__be16 type;
};

#define VLAN_ID_MASK 0xfffU
#define VLAN_PRIORITY_SHIFT 13

struct PACKED vn_tag {
	__be32 interfaces;
	__be16 type;
};

/* A time stamp follows, and then the frame's own EtherType. */
struct PACKED arista_header {
	__be16 subtype;
	uint8_t timescale;
	uint8_t format; /* in the high half */
};

#define ARISTA_TIME_STAMP 1
#define ARISTA_64_BITS 1
#define ARISTA_48_BITS 2

struct PACKED pause_frame {
	__be16 opcode;
	__be16 classes; /* a plain pause has its one time here */
	__be16 quanta[8];
};

#define PAUSE_PLAIN 0x0001
#define PAUSE_PRIORITY 0x0101

struct PACKED ipv4_header {
	uint8_t version_length;
	uint8_t traffic_class;
	__be16 length;
	__be16 id;
	__be16 fragment;
	uint8_t hop_limit;
	uint8_t protocol;
	__be16 checksum;
	uint8_t source[4];
	uint8_t destination[4];
};

#define IPV4_PLAIN 0x45 /* version 4, no options */
#define IPV4_OFFSET_MASK 0x1fff
#define IPV4_MORE_FRAGMENTS 0x2000

/* InfiniBand's GRH has the same layout. */
struct PACKED ipv6_header {
	__be32 version_class_flow;
	__be16 payload_length;
	uint8_t protocol;
	uint8_t hop_limit;
	uint8_t source[16];
	uint8_t destination[16];
};

#define IPV6_CLASS_SHIFT 20

struct PACKED ipv6_extension {
	uint8_t protocol;
	uint8_t length; /* in 8 bytes, less the first 8 */
	union PACKED {
		struct PACKED {
			uint8_t routing_type;
			uint8_t segments_left;
		};
		__be16 fragment;
	};
	__be32 id;
};

#define IPV6_SEGMENT_ROUTING 4
#define IPV6_OFFSET_MASK 0xfff8U

struct PACKED udp_header {
	__be16 source;
	__be16 destination;
	__be16 length;
	__be16 checksum;
};

struct PACKED tcp_header {
	__be16 source;
	__be16 destination;
	__be32 sequence;
	__be32 acknowledged;
	uint8_t words; /* in the high half */
	uint8_t flags;
	__be16 window;
	__be16 checksum;
	__be16 urgent;
};

struct PACKED arp_header {
	__be16 hardware;
	__be16 protocol;
	uint8_t hardware_length;
	uint8_t protocol_length;
	__be16 operation;
};

struct PACKED gre_header {
	__be16 flags;
	__be16 type;
};

/* Each adds four bytes. ERSPAN type I is the one without a sequence number. */
#define GRE_CHECKSUM 0x8000U
#define GRE_KEY 0x2000U
#define GRE_SEQUENCE 0x1000U

#define GRE_UNSUPPORTED 0x4007U /* source routing, or a version other than 0 */

struct PACKED erspan_header {
	__be16 version_vlan;
	__be16 class_session;
	__be32 index_or_time;
};

struct PACKED erspan_3_header {
	struct erspan_header base;
	__be16 group;
	__be16 flags;
};

#define ERSPAN_SESSION_MASK 0x3ffU
#define ERSPAN_FRAME_TYPE_MASK 0x7c00U /* 0 for Ethernet */
#define ERSPAN_HAS_SUBHEADER 0x0001U
#define ERSPAN_SUBHEADER_SIZE 8U

struct PACKED vxlan_header {
	__be32 flags;
	__be32 network; /* in the high 24 bits */
};

struct PACKED geneve_header {
	uint8_t version_options; /* their length, in 4 bytes */
	uint8_t flags;
	__be16 type;
	__be32 network; /* in the high 24 bits */
};

#define GENEVE_OPTIONS_MASK 0x3fU

#define MPLS_LABEL_SHIFT 12
#define MPLS_BOTTOM 0x100U

/* Tags follow. All but the first two kinds have a length and a value. */
struct PACKED tzsp_header {
	uint8_t version;
	uint8_t type;
	__be16 link;
};

#define TZSP_ETHERNET 1
#define TZSP_PADDING 0
#define TZSP_END 1

/* The record header of link type ERF. */
struct PACKED erf_header {
	__le64 time; /* seconds, and a binary fraction in the low half */
	uint8_t type;
	uint8_t flags;
	__be16 record_length;
	__be16 lost;
	__be16 wire_length;
};

#define ERF_ETHERNET 2
#define ERF_INFINIBAND 21
#define ERF_METADATA 27
#define ERF_PADDING 48
#define ERF_EXTENDED 0x80U /* in the type, and in the first byte of each extension */
#define ERF_EXTENSION_SIZE 8U
#define ERF_VARIABLE_LENGTH 0x04

static inline uint64_t erf_time_ns(const struct erf_header *erf)
{
	const uint64_t time = le64toh(erf->time);

	return (time >> 32) * NS_PER_S + (((time & UINT32_MAX) * NS_PER_S + (1U << 31)) >> 32);
}

static inline __le64 erf_time(uint64_t seconds, uint64_t ns)
{
	/* The factor is 2^64 / 10^9, rounded up. */
	return htole64(seconds << 32 | (ns * UINT64_C(18446744074)) >> 32);
}

/* Local route header. */
struct PACKED lrh {
	uint8_t lane_version;
	uint8_t level_next;
	__be16 destination;
	__be16 words; /* from here to the ICRC's end */
	__be16 source;
};

#define LRH_NEXT_MASK 3U
#define LRH_NEXT_BTH 2U
#define LRH_NEXT_GRH 3U
#define LRH_LEVEL_SHIFT 4
#define LRH_WORDS_MASK 0x7ffU

#define LID_MULTICAST 0xc000U

/* What a switch's RSPAN mirror puts before a packet; it also adds a VCRC after it. */
struct PACKED rspan_header {
	struct lrh lrh; /* of a raw packet */
	__be16 reserved;
	__be16 type;
	__be32 details;
};

#define ETHERTYPE_RSPAN 0x1123
#define VCRC_SIZE 2U

/* Base transport header. The extension headers are described in opcode.h. */
struct PACKED bth {
	uint8_t opcode;
	uint8_t flags;
	__be16 pkey;
	__be32 congestion_qp;
	__be32 ack_psn;
};

#define BTH_SOLICITED 0x80U
#define BTH_PAD_SHIFT 4
#define BTH_FECN 0x80000000U
#define BTH_BECN 0x40000000U
#define BTH_ACK_REQUEST 0x80000000U
#define BTH_VERSION_MASK 0x0fU
#define PKEY_PARTITION_MASK 0x7fffU
#define AETH_SIZE 4U
#define ATOMIC_SIZE 8U
#define ICRC_SIZE 4U
#define MIN_MTU 256U
#define MAX_MTU 4096U

static inline uint32_t bth_qp(const struct bth *bth)
{
	return be32toh(bth->congestion_qp) & MASK_24;
}

static inline uint32_t bth_psn(const struct bth *bth)
{
	return be32toh(bth->ack_psn) & MASK_24;
}

struct PACKED ipoib_header {
	__be16 type;
	__be16 reserved;
};

/* What link type IPOIB puts before that. */
#define IPOIB_PSEUDO_HEADER_SIZE 40U

#endif
