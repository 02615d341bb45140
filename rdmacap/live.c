// SPDX-License-Identifier: BSD-3-Clause
#include "live.h"

#include <numa.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "sniffer.h"

volatile sig_atomic_t live_interrupted;

static bool has_prefix(const char *name)
{
	return !strncasecmp(name, SNIFFER_PREFIX, strlen(SNIFFER_PREFIX));
}

/* libpcap lists the ports that have a link first. */
static char *first_port(void)
{
	char error[PCAP_ERRBUF_SIZE];
	const pcap_if_t *device;
	pcap_if_t *all;
	char *name;

	if (pcap_findalldevs(&all, error))
		die("%s", error);
	for (device = all; device && !has_prefix(device->name);)
		device = device->next;
	if (!device)
		die("no RDMA port here can be captured; rdmacap doctor says why");
	name = format_text("%s", device->name);
	pcap_freealldevs(all);
	return name;
}

static void interrupt(int number)
{
	live_interrupted = number;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction before;

		/* Under nohup, a hangup is not meant to stop it. */
		sigaction(numbers[i], NULL, &before);
		if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

bool live_option(struct live_request *request, int option, const char *value)
{
	if (option == 'i' && request->port)
		misuse("-i takes one name; for several ports, write -i %s+%s", request->port,
		       value);
	if (option == 'i')
		request->port = value;
	else if (option == 's')
		request->snaplen = (uint32_t)number_argument("-s", value, 0, MAX_SNAPLEN);
	else if (option == 'B')
		request->buffer_kib = (uint32_t)number_argument("-B", value, 1, MAX_BUFFER_KIB);
	return option == 'i' || option == 's' || option == 'B';
}

char *live_name(const char *port)
{
	return port ? format_text("%s%s", has_prefix(port) ? "" : SNIFFER_PREFIX, port)
		    : first_port();
}

/* If this fails, so will the capture, which then says why. */
static struct sniffer *open_watch(const char *name, bool watch_link)
{
	struct sniffer_message unused;

	return sniffer_open(
		name, &(struct sniffer_config){ .snaplen = 1, .watch_link = watch_link }, &unused);
}

/* It only ever narrows the processors that taskset or a batch system allows. */
void live_settle_near(const char *port)
{
	char *name = live_name(port);
	struct sniffer *watch = open_watch(name, false);
	const int node = watch ? sniffer_numa_node(watch) : -1;
	cpu_set_t allowed;

	if (node >= 0 && numa_available() >= 0 && node <= numa_max_node() &&
	    !sched_getaffinity(0, sizeof(allowed), &allowed)) {
		for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed) && numa_node_of_cpu((int)cpu) != node)
				CPU_CLR(cpu, &allowed);
		sched_setaffinity(0, sizeof(allowed), &allowed);
		numa_set_preferred(node);
	}
	if (watch)
		sniffer_close(watch);
	free(name);
}

void live_compile(const struct live *live, const char *filter, struct bpf_program *program)
{
	if (pcap_compile(live->pcap, program, filter, 1, PCAP_NETMASK_UNKNOWN))
		die("filter \"%s\": %s", filter, pcap_geterr(live->pcap));
}

void live_open(struct live *live, const struct live_request *request)
{
	char error[PCAP_ERRBUF_SIZE];
	struct bpf_program program;
	int status;

	*live = (struct live){ .filtered = request->filter && *request->filter };
	live->name = live_name(request->port);
	live->watch = open_watch(live->name, true);
	live->pcap = pcap_create(live->name, error);
	if (!live->pcap)
		die("%s", error);
	pcap_set_snaplen(live->pcap, (int)request->snaplen);
	pcap_set_buffer_size(live->pcap, (int)(request->buffer_kib * KIB));
	pcap_set_promisc(live->pcap, 1);
	pcap_set_tstamp_precision(live->pcap, PCAP_TSTAMP_PRECISION_NANO);
	catch_signals();
	status = pcap_activate(live->pcap);
	if (status < 0 || pcap_setnonblock(live->pcap, 1, error))
		die("%s", pcap_geterr(live->pcap));
	if (status)
		complain("warning: %s", pcap_geterr(live->pcap));
	if (!live->filtered)
		return;
	live_compile(live, request->filter, &program);
	if (pcap_setfilter(live->pcap, &program))
		die("filter \"%s\": %s", request->filter, pcap_geterr(live->pcap));
	pcap_freecode(&program);
}

void live_close(struct live *live)
{
	pcap_close(live->pcap);
	if (live->watch)
		sniffer_close(live->watch);
	free(live->name);
}

void live_wait(const struct live *live, uint64_t timeout_ns)
{
	struct pollfd readable = { pcap_get_selectable_fd(live->pcap), POLLIN, 0 };
	const struct timespec timeout = timespec_of(timeout_ns);
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (!live_interrupted)
		ppoll(&readable, 1, &timeout, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct provenance live_provenance(const struct live *live)
{
	struct pcap_stat stats = { 0 };
	const bool known = !pcap_stats(live->pcap, &stats);
	struct provenance provenance = {
		.dropped = { stats.ps_drop, known },
		.port_dropped = { stats.ps_ifdrop, false },
		.unfiltered = !live->filtered,
	};

	if (live->watch) {
		struct sniffer_stats watched;

		sniffer_stats(live->watch, &watched);
		provenance.port_dropped.known = known && !watched.port_uncounted;
		provenance.link_changes = (struct known){ watched.link_changes, true };
	}
	snprintf(provenance.ports, sizeof(provenance.ports), "%s", live->name);
	return provenance;
}
