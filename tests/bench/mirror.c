// SPDX-License-Identifier: BSD-3-Clause
/*
 * mirror LENGTH SENDER NAME NAME: prints the nanoseconds a packet of reading each name. Both are
 * the far end of the sender's veth, and each gets its packets before its read is timed.
 */
#include <err.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bare.h"
#include "util.h"

#define ROUNDS 31
#define PACKETS 8000
#define TIMEOUT_MS 10

static void on_packet(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)header;
	see_packet((void *)user, data);
}

static pcap_t *open_port(const char *name)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_create(name, error);

	if (!pcap || pcap_set_timeout(pcap, TIMEOUT_MS) || pcap_set_buffer_size(pcap, 64 * MIB) ||
	    pcap_activate(pcap) < 0)
		errx(1, "%s", pcap ? pcap_geterr(pcap) : error);
	return pcap;
}

static uint64_t time_reading(pcap_t *sender, uint32_t length, const char *name)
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
	while (seen.count < PACKETS)
		if (pcap_dispatch(pcap, -1, on_packet, (u_char *)&seen) < 0)
			errx(1, "%s", pcap_geterr(pcap));
	began = now_ns(CLOCK_MONOTONIC) - began;
	pcap_close(pcap);
	return began;
}

int main(int argc, char **argv)
{
	uint64_t best[2] = { UINT64_MAX, UINT64_MAX };
	pcap_t *sender;

	if (argc != 5)
		errx(2, "usage: mirror LENGTH SENDER NAME NAME");
	sender = open_port(argv[2]);
	for (uint32_t i = 0; i < 2 * ROUNDS; i++) {
		const uint64_t took =
			time_reading(sender, (uint32_t)strtoul(argv[1], NULL, 10), argv[3 + i % 2]);

		best[i % 2] = MIN(best[i % 2], took);
	}
	printf("%.1f %.1f\n", (double)best[0] / PACKETS, (double)best[1] / PACKETS);
	return 0;
}
