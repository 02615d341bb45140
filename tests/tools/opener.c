// SPDX-License-Identifier: BSD-3-Clause
/* opener NAME: the least libpcap program, for a test to give file capabilities to. */
#include <pcap/pcap.h>
#include <stdio.h>
#include <sys/auxv.h>

int main(int argc, char **argv)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_live(argv[argc - 1], 0, 0, 0, error);

	printf("secure: %lu\n%s\n", getauxval(AT_SECURE), pcap ? "opened" : error);
	if (pcap)
		pcap_close(pcap);
	return !pcap;
}
