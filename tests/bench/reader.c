// SPDX-License-Identifier: BSD-3-Clause
/*
 * Prints a reader's nanoseconds a packet. The emulated adapter fills the ring on the same thread,
 * between timed stretches, and the reader never finds it empty, so it never sleeps.
 * LD_LIBRARY_PATH chooses whose libpcap is measured.
 */
#include <err.h>
#include <getopt.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bare.h"
#include "base/util.h"
#include "emulator.h"
#include "wire/headers.h"

#define ROUNDS 15
#define ALWAYS_WAITING 4
#define MAX_PORTS 8

struct run {
	const char *spec;
	const char *name;
	const char *how;
	const char *filter;
	const char *link;
	uint32_t size;	  /* 0 for a mix */
	uint32_t packets; /* in a round */
	uint32_t burst;
	uint32_t snaplen;
	bool tagged;
	bool naks; /* one packet in each burst is a NAK, and the filter takes only those */

	uint32_t ports; /* more than one are merged, and take turns */

	struct emu_device *devices[MAX_PORTS];
	pcap_t *pcap;
	struct bare *bare;
	struct seen seen;
};

static void read_dispatch(struct run *run)
{
	see_dispatched(run->pcap, run->naks ? 1 : run->burst, &run->seen);
}

static void read_next_ex(struct run *run)
{
	see_each(run->pcap, run->burst, &run->seen);
}

static void read_bare(struct run *run)
{
	bare_read(run->bare, run->burst, &run->seen);
}

static void read_nothing(struct run *run)
{
	(void)run;
}

static void fill(const struct run *run, uint32_t count)
{
	static uint32_t turn;
	static const uint8_t nak[62] = { [12] = 0x08, [14] = 0x45, [17] = 48,	[23] = 17,
					 [36] = 0x12, [37] = 0xb7, [42] = 0x11, [54] = 0x60 };

	if (run->naks && count > ALWAYS_WAITING) {
		emu_generate(run->devices[0], count - ALWAYS_WAITING - 1, run->size, false);
		emu_send(run->devices[0], nak, sizeof(nak));
		count = ALWAYS_WAITING;
	}
	if (run->ports == 1) {
		emu_generate(run->devices[0], count, run->size, run->tagged);
		return;
	}
	for (uint32_t i = 0; i < count; i++, turn++)
		emu_generate(run->devices[turn % run->ports], 1, run->size, run->tagged);
}

static int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The median round's time, which leaves out the rounds that the scheduler disturbed. */
static double measure(struct run *run, void (*read)(struct run *))
{
	const uint32_t bursts = howmany(run->packets, MAX(run->burst, 1));
	double rounds[ROUNDS];

	for (size_t round = 0; round < ROUNDS; round++) {
		uint64_t total = 0;

		for (uint32_t i = 0; i < bursts; i++) {
			uint64_t began;

			if (read != read_nothing)
				fill(run, run->burst);
			began = now_ns(CLOCK_MONOTONIC);
			read(run);
			total += now_ns(CLOCK_MONOTONIC) - began;
		}
		rounds[round] = (double)total / bursts / run->burst;
	}
	if (read != read_nothing &&
	    (run->seen.count != (uint64_t)ROUNDS * bursts * (run->naks ? 1 : run->burst) ||
	     (run->ports == 1 && !run->link &&
	      run->seen.last_psn != (run->naks ? 0 : (run->seen.count - 1) & 0xffffff))))
		errx(1, "%s missed packets", run->name);
	qsort(rounds, ROUNDS, sizeof(*rounds), by_size);
	return rounds[ROUNDS / 2];
}

static void open_pcap(struct run *run)
{
	char error[PCAP_ERRBUF_SIZE];
	struct bpf_program program;

	run->pcap = pcap_open_live(run->name, (int)run->snaplen, 0, 0, error);
	if (!run->pcap)
		errx(1, "%s", error);
	if (run->link && pcap_set_datalink(run->pcap, pcap_datalink_name_to_val(run->link)))
		errx(1, "%s", pcap_geterr(run->pcap));
	if (!run->filter)
		return;
	if (pcap_compile(run->pcap, &program, run->filter, 1, PCAP_NETMASK_UNKNOWN) ||
	    pcap_setfilter(run->pcap, &program))
		errx(1, "%s", pcap_geterr(run->pcap));
	pcap_freecode(&program);
}

static void parse(struct run *run, int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "d:i:r:f:y:l:c:b:s:p:tn")) != -1;) {
		const uint32_t number = optarg ? (uint32_t)strtoul(optarg, NULL, 10) : 0;

		switch (option) {
		case 'd':
			run->spec = optarg;
			break;
		case 'i':
			run->name = optarg;
			break;
		case 'r':
			run->how = optarg;
			break;
		case 'f':
			run->filter = optarg;
			break;
		case 'y':
			run->link = optarg;
			break;
		case 'c':
			run->packets = number;
			break;
		case 'l':
			run->size = number;
			break;
		case 'b':
			run->burst = MAX(number, 1);
			break;
		case 's':
			run->snaplen = number;
			break;
		case 'p':
			run->ports = MIN(MAX(number, 1), MAX_PORTS);
			break;
		case 'n':
			run->naks = true;
			break;
		case 't':
			run->tagged = true;
			break;
		default:
			errx(2, "usage: reader [-d SPEC] [-i NAME] [-r dispatch|next_ex|bare] "
				"[-f FILTER] [-y LINK] [-l LENGTH] [-c PACKETS] [-b BURST] [-s "
				"SNAPLEN] [-p PORTS] [-t] "
				"[-n]");
		}
	}
}

int main(int argc, char **argv)
{
	/* libpcap's own module has 128 slots. */
	static struct run run = { .spec = "mlx5_0,passive",
				  .name = "mlx5_0",
				  .how = "dispatch",
				  .packets = 40000,
				  .burst = 120,
				  .ports = 1 };
	void (*read)(struct run *);

	parse(&run, argc, argv);
	read = !strcmp(run.how, "bare")	     ? read_bare
	       : !strcmp(run.how, "next_ex") ? read_next_ex
					     : read_dispatch;
	emu_host_create();
	run.devices[0] = emu_add(run.spec);
	for (uint32_t i = 1; i < run.ports; i++) {
		char spec[32];

		snprintf(spec, sizeof(spec), "mlx5_%u,passive", i);
		run.devices[i] = emu_add(spec);
	}
	run.seen.offset = EMU_PSN_OFFSET + (run.tagged ? 4 : 0);
	if (read == read_bare)
		run.bare = bare_open(run.name);
	else
		open_pcap(&run);
	if (run.pcap && pcap_datalink(run.pcap) == DLT_ERF)
		run.seen.offset = sizeof(struct erf_header) + EMU_INFINIBAND_PSN_OFFSET;
	/* No merged port runs dry, which would have the reader wait for it. */
	fill(&run, run.ports == 1 ? ALWAYS_WAITING : run.ports * 4 * ALWAYS_WAITING);
	printf("%.1f\n", measure(&run, read) - measure(&run, read_nothing));
	/* No pcap_close(): libpcap's module would deregister memory under its live QP. */
	return 0;
}
