// SPDX-License-Identifier: BSD-3-Clause
/*
 * stalled SPEC NAME: prints the milliseconds that opening takes, what the capture keeps of a burst,
 * what it owns up to, and the percentage of a core that it takes when idle.
 */
#include <err.h>
#include <pcap/pcap.h>
#include <stdio.h>

#include "base/util.h"
#include "emulator.h"

#define OFFERED 1000000U
#define IDLE_MS 1000

static void ignore(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	(void)user, (void)header, (void)data;
}

int main(int argc, char **argv)
{
	char error[PCAP_ERRBUF_SIZE];
	struct emu_device *device;
	struct pcap_stat stats;
	uint64_t opening, idle;
	pcap_t *pcap;
	int kept = 0;

	emu_host_create();
	device = emu_add(argv[argc - 2]);
	opening = now_ns(CLOCK_MONOTONIC);
	pcap = pcap_open_live(argv[argc - 1], 0, 0, 100, error);
	opening = now_ns(CLOCK_MONOTONIC) - opening;
	if (!pcap)
		errx(1, "%s", error);
	emu_generate(device, OFFERED, 1100, false);
	while ((uint64_t)kept < OFFERED - emu_census(device).dropped)
		kept += pcap_dispatch(pcap, -1, ignore, NULL);
	if (pcap_stats(pcap, &stats))
		errx(1, "%s", pcap_geterr(pcap));
	printf("%.1f %d %u ", (double)opening / (double)NS_PER_MS, kept, stats.ps_drop);

	/* libpcap's module has no read timeout, and would never return. It also offers one clock.
	 */
	if (pcap_list_tstamp_types(pcap, &(int *){ NULL }) > 1) {
		idle = now_ns(CLOCK_PROCESS_CPUTIME_ID);
		for (int i = 0; i < IDLE_MS / 100; i++)
			pcap_dispatch(pcap, -1, ignore, NULL);
		idle = now_ns(CLOCK_PROCESS_CPUTIME_ID) - idle;
		printf("%.2f", 100.0 * (double)idle / (double)(IDLE_MS * NS_PER_MS));
	}
	puts("");
	return 0;
}
