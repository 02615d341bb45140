// SPDX-License-Identifier: BSD-3-Clause
/*
 * mirror SENDER NAME dispatch|next_ex LENGTH: prints the nanoseconds a packet of reading the far
 * end of the sender's veth. The packets arrive before the read is timed.
 */
#include <err.h>
#include <pcap/pcap.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bare.h"
#include "base/util.h"

#define ROUNDS 15
#define PACKETS 8000
#define TIMEOUT_MS 10

static pcap_t *open_port(const char *name)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_create(name, error);

	if (!pcap || pcap_set_timeout(pcap, TIMEOUT_MS) || pcap_set_buffer_size(pcap, 64 * MIB) ||
	    pcap_activate(pcap) < 0)
		errx(1, "%s", pcap ? pcap_geterr(pcap) : error);
	return pcap;
}

static uint64_t time_reading(pcap_t *sender, uint32_t length, const char *name, bool each)
{
	static const uint8_t frame[9000] = { [12] = 0x88, 0xb5 };
	pcap_t *pcap = open_port(name);
	struct seen seen = { 0 };
	uint64_t began;

	for (uint32_t i = 0; i < PACKETS; i++)
		if (pcap_inject(sender, frame, MIN(length, sizeof(frame))) < 0)
			errx(1, "%s", pcap_geterr(sender));
	usleep(4000 * TIMEOUT_MS);
	began = now_ns(CLOCK_MONOTONIC);
	(each ? see_each : see_dispatched)(pcap, PACKETS, &seen);
	began = now_ns(CLOCK_MONOTONIC) - began;
	if (seen.count != PACKETS)
		errx(1, "%s missed packets: %s", name, pcap_geterr(pcap));
	pcap_close(pcap);
	return began;
}

int main(int argc, char **argv)
{
	uint64_t best = UINT64_MAX;
	pcap_t *sender;

	if (argc != 5)
		errx(2, "usage: mirror SENDER NAME dispatch|next_ex LENGTH");
	sender = open_port(argv[1]);
	for (uint32_t i = 0; i < ROUNDS; i++) {
		const uint64_t took = time_reading(sender, (uint32_t)strtoul(argv[4], NULL, 10),
						   argv[2], !strcmp(argv[3], "next_ex"));

		best = MIN(best, took);
	}
	printf("%.1f\n", (double)best / PACKETS);
	return 0;
}
