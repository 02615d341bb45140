// SPDX-License-Identifier: BSD-3-Clause
/* crc zlib|libdeflate BYTES: nanoseconds for the CRC-32 of a packet, as the ICRC needs it. */
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/util.h"

#define ROUNDS 200000

int main(int argc, char **argv)
{
	static uint8_t packet[UINT16_MAX];
	const uint16_t size = argc == 3 ? (uint16_t)strtoul(argv[2], NULL, 10) : 0;
	const int zlib = size && !strcmp(argv[1], "zlib");
	const uint64_t began = now_ns(CLOCK_THREAD_CPUTIME_ID);
	uint32_t sum = 0;

	for (int i = 0; i < ROUNDS; i++)
		sum = zlib ? (uint32_t)crc32(sum, packet, size)
			   : libdeflate_crc32(sum, packet, size);
	printf("%.0f\n", (double)(now_ns(CLOCK_THREAD_CPUTIME_ID) - began) / ROUNDS);
	return !size;
}
