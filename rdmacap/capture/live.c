// SPDX-License-Identifier: BSD-3-Clause
#include "capture/live.h"

#include <numa.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "capture/engine.h"
#include "common/say.h"
#include "sniffer.h"

volatile sig_atomic_t live_interrupted;

static bool has_prefix(const char *name)
{
	return !strncasecmp(name, SNIFFER_PREFIX, strlen(SNIFFER_PREFIX));
}

static int note_port(const struct sniffer_port *port, void *user)
{
	char **name = user;

	if (!*name || port->running) {
		g_free(*name);
		*name = g_strdup(port->name);
	}
	return port->running;
}

/* The first that has a link, or else the first. */
static char *first_port(void)
{
	struct sniffer_message message;
	char *name = NULL;

	if (engine()->list(note_port, &name, &message) < 0)
		die("%s", message.text);
	if (!name)
		die("no RDMA port here can be captured; rdmacap doctor says why");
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

char *live_name(const char *port)
{
	return port ? g_strdup_printf("%s%s", has_prefix(port) ? "" : SNIFFER_PREFIX, port)
		    : first_port();
}

/* It only ever narrows the processors that taskset or a batch system allows. */
static void settle_on(int node)
{
	cpu_set_t allowed;

	if (node < 0 || numa_available() < 0 || node > numa_max_node() ||
	    sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && numa_node_of_cpu((int)cpu) != node)
			CPU_CLR(cpu, &allowed);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	numa_set_preferred(node);
}

static void place(int node, void *user)
{
	const struct live_request *request = user;

	settle_on(node);
	request->placed(request->user);
}

void live_open(struct live *live, const struct live_request *request)
{
	const struct sniffer_config config = {
		.snaplen = request->snaplen ? request->snaplen : MAX_SNAPLEN,
		.min_buffer = request->buffer_kib * KIB,
		.promiscuous = true,
		.place = request->placed ? place : NULL,
		.user = (void *)request,
	};
	struct sniffer_message message;

	*live = (struct live){ .name = live_name(request->port), .snaplen = config.snaplen };
	catch_signals();
	live->sniffer = engine()->open(live->name, &config, &message);
	if (!live->sniffer)
		die("%s", message.text);
	if (*message.text)
		complain("warning: %s", message.text);
	live->batch = engine()->batch(live->sniffer);
	live->link = engine()->link(live->sniffer) == SNIFFER_ERF ? DLT_ERF : DLT_EN10MB;
	if (!request->filter || !*request->filter)
		return;
	if (!selector_compile(&live->selector, request->filter, live->link,
			      engine()->kept(live->sniffer), true))
		die("filter \"%s\": %s", request->filter, live->selector.error);
	engine()->hint_filter(live->sniffer, live->selector.program.bf_insns,
			      live->selector.program.bf_len);
}

bool live_close(struct live *live)
{
	struct sniffer_message message;
	const bool disarmed = !engine()->close(live->sniffer, &message);

	if (!disarmed)
		complain("%s", message.text);
	selector_free(&live->selector);
	g_free(live->name);
	return disarmed;
}

void live_wait(const struct live *live, uint64_t timeout_ns)
{
	struct pollfd readable = { engine()->fd(live->sniffer), POLLIN, 0 };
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
	struct sniffer_stats stats;
	struct provenance provenance;

	engine()->stats(live->sniffer, &stats);
	provenance = (struct provenance){
		.dropped = { stats.dropped, true },
		.certainty = stats.certainty,
		.port_dropped = { stats.port_dropped, !stats.port_uncounted },
		.link_changes = { stats.link_changes, true },
		.unfiltered = !live->selector.filter,
	};
	snprintf(provenance.ports, sizeof(provenance.ports), "%s", live->name);
	return provenance;
}

void live_say_counts(uint64_t captured, const struct provenance *counts)
{
	char port[32] = "an unknown number";

	if (counts->port_dropped.known)
		snprintf(port, sizeof(port), "%ju", (uintmax_t)counts->port_dropped.value);
	complain("%ju packets captured, %s dropped, %s dropped by the port", (uintmax_t)captured,
		 drops_text(counts->dropped.value, counts->certainty).text, port);
}
