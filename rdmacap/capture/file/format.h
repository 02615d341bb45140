/* SPDX-License-Identifier: BSD-3-Clause */
/* The pcap and pcapng formats. Their numbers are in the writer's byte order. */
#ifndef FILE_FORMAT_H
#define FILE_FORMAT_H

#include "wire/headers.h"

#define PCAP_MICRO 0xa1b2c3d4U
#define PCAP_NANO 0xa1b23c4dU
#define PCAP_PATCHED 0xa1b2cd34U /* its records have 8 more bytes of header */

struct PACKED pcap_head {
	uint32_t magic;
	uint16_t major;
	uint16_t minor;
	uint32_t unused[2];
	uint32_t snaplen;
	uint32_t link; /* in the low 16 bits */
};

struct PACKED pcap_record {
	uint32_t seconds;
	uint32_t fraction;
	uint32_t captured;
	uint32_t length;
};

enum block_type {
	BLOCK_INTERFACE = 1,
	BLOCK_OLD_PACKET = 2,
	BLOCK_SIMPLE_PACKET = 3,
	BLOCK_STATISTICS = 5,
	BLOCK_PACKET = 6,
	BLOCK_JOURNAL = 9, /* Wireshark counts this and the custom ones as frames */
	BLOCK_CUSTOM = 0xbad,
	BLOCK_CUSTOM_LOCAL = 0x40000bad,
	BLOCK_SECTION = 0x0a0d0d0a,
};

#define SECTION_MAGIC 0x1a2b3c4dU

/* A block is this, a body, options, and its length again. All are padded to four bytes. */
struct PACKED block {
	uint32_t type;
	uint32_t length;
};

struct PACKED section_body {
	uint32_t magic;
	uint16_t major;
	uint16_t minor;
	int64_t length;
};

struct PACKED interface_body {
	uint16_t link;
	uint16_t reserved;
	uint32_t snaplen;
};

struct PACKED statistics_body {
	uint32_t interface;
	uint32_t time_high;
	uint32_t time_low;
};

struct PACKED packet_body {
	union PACKED {
		uint32_t interface;
		uint16_t old_interface;
	};
	uint32_t time_high;
	uint32_t time_low;
	uint32_t captured;
	uint32_t length;
};

struct PACKED block_option {
	uint16_t code;
	uint16_t length;
};

enum {
	OPTION_END = 0,
	OPTION_COMMENT = 1,
	SECTION_HARDWARE = 2,
	SECTION_SYSTEM = 3,
	SECTION_APPLICATION = 4,
	INTERFACE_NAME = 2,
	INTERFACE_DESCRIPTION = 3,
	INTERFACE_RESOLUTION = 9,
	INTERFACE_FILTER = 11,
	INTERFACE_TIME_OFFSET = 14,
	STATISTICS_START = 2,
	STATISTICS_END = 3,
	STATISTICS_INTERFACE_DROPPED = 5, /* isb_ifdrop */
	STATISTICS_SYSTEM_DROPPED = 7,	  /* isb_osdrop */
	STATISTICS_DELIVERED = 8,
};

#define RESOLUTION_BINARY 0x80U

#define APPLICATION "rdmacap " /* and its version */
#define HOST_COMMENT "host: "

#endif
