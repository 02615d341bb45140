// SPDX-License-Identifier: BSD-3-Clause
#include "capture/live.h"

#include <numa.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/engine.h"
#include "common/say.h"
#include "sniffer.h"

#define PACKETS_A_CLOCK_READ 1024
#define IDLE_NS (100 * NS_PER_MS)
#define LARGEST_RING 32768
#define SHORT_READS_A_REST 2

/* Longer than an interface's ring, or a merge, holds a packet back. */
#define LINGER_NS (60 * NS_PER_MS)

_Static_assert(SNIFFER_BATCH <= BATCH_RECORDS, "the engine's batch fits ours");

atomic_int live_interruptions;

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
	(void)number;
	live_interruptions++;
}

void live_catch_signals(void)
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

static void set_filter(struct live *live, const char *expression)
{
	struct selector *selector = &live->selector;

	if (!selector_compile(selector, expression, live->link, engine()->kept(live->sniffer),
			      true))
		die("filter \"%s\": %s", expression, selector->error);
	/* The kernel could not follow the words into every tunnel. */
	if (!selector->word_count)
		engine()->hint_filter(live->sniffer, selector->program.bf_insns,
				      selector->program.bf_len);
}

static bool add_points(const struct live *live, struct points *points,
		       struct sniffer_message *failure)
{
	g_autofree char *recording = g_uuid_string_random();
	struct sniffer_message message;
	struct sniffer_origin port;

	for (uint32_t i = 0; i < engine()->ports(live->sniffer); i++) {
		if (engine()->origin(live->sniffer, i, &port, &message)) {
			*failure = message;
			return false;
		}
		points_add(points,
			   &(struct origin){ RECORDING_VERSION, g_get_host_name(), port.name,
					     port.addresses, port.method,
					     port.omissions |
						     (live->selector.filter ? LACK_FILTERED : 0),
					     recording, .part = 1 });
	}
	return true;
}

bool live_try_open(struct live *live, const struct live_request *request, struct points *points,
		   struct sniffer_message *message)
{
	const struct sniffer_config config = {
		.snaplen = request->snaplen ? request->snaplen : MAX_SNAPLEN,
		.min_buffer = request->buffer_kib * KIB,
		.promiscuous = true,
		.place = request->placed ? place : NULL,
		.user = (void *)request,
	};

	*live = (struct live){ engine(), .name = live_name(request->port),
			       .snaplen = config.snaplen };
	live_catch_signals();
	/* First, since a ring would fill while the firmware is asked. The open explains a failure.
	 */
	if (!request->packets_only && !request->no_counters)
		live->sampler = sampler_open(live->name, message);
	*message = (struct sniffer_message){ 0 };
	live->sniffer = engine()->open(live->name, &config, message);
	if (!live->sniffer) {
		g_clear_pointer(&live->sampler, sampler_close);
		g_free(live->name);
		return false;
	}
	live->since = now_ns(CLOCK_REALTIME);
	live->began = now_ns(CLOCK_MONOTONIC);
	live->batch = engine()->batch(live->sniffer);
	live->link = engine()->link(live->sniffer) == SNIFFER_ERF ? DLT_ERF : DLT_EN10MB;
	if (request->filter && *request->filter)
		set_filter(live, request->filter);
	if (!add_points(live, points, message)) {
		live_close(live);
		return false;
	}
	if (!request->packets_only)
		live->owners = owners_start(live->engine, live->sniffer, points);
	return true;
}

void live_open(struct live *live, const struct live_request *request, struct points *points)
{
	struct sniffer_message message;

	if (!live_try_open(live, request, points, &message))
		die("%s", message.text);
	if (*message.text)
		complain("warning: %s", message.text);
}

bool live_close(struct live *live)
{
	struct sniffer_message message;
	bool disarmed;

	g_clear_pointer(&live->owners, owners_stop);
	disarmed = !engine()->close(live->sniffer, &message);
	g_clear_pointer(&live->sampler, sampler_close);
	if (!disarmed)
		complain("%s", message.text);
	selector_free(&live->selector);
	g_free(live->name);
	return disarmed;
}

/* Returns early once the descriptor is readable, or for a signal. */
static void await(int fd, uint64_t timeout_ns)
{
	struct pollfd readable = { fd, POLLIN, 0 };
	const struct timespec timeout = timespec_of(timeout_ns);
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (!live_interruptions)
		ppoll(&readable, 1, &timeout, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void live_sleep_until(uint64_t deadline)
{
	for (uint64_t now; !live_interruptions && (now = now_ns(CLOCK_MONOTONIC)) < deadline;)
		await(-1, deadline - now);
}

void live_stop(struct live *live)
{
	if (live->until)
		return;
	live->until = now_ns(CLOCK_REALTIME);
	live->stopped = now_ns(CLOCK_MONOTONIC);
}

static void mind_the_end(struct live *live)
{
	const uint64_t limit = live->duration ?: UINT64_MAX;
	const uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - live->began;

	live->unclocked = 0;
	if (live_interruptions || elapsed >= limit)
		live_stop(live);
	if (live->idled && live->until)
		usleep(1000);
	else if (live->idled)
		await(engine()->fd(live->sniffer), MIN(limit - elapsed, IDLE_NS));
}

static enum read_result find_nothing(struct live *live)
{
	live->unclocked++;
	live->idled =
		!live->engine->pending(live->sniffer) && !live->engine->wait(live->sniffer, 0);
	return live->idled && live->until && now_ns(CLOCK_MONOTONIC) - live->stopped > LINGER_NS
		       ? READ_END
		       : READ_IDLE;
}

static void take_packets(struct live *live, struct batch *batch)
{
	const struct sniffer_batch lent = *live->batch;
	const uint32_t snaplen = live->snaplen;
	struct record *record = batch->records;
	uint64_t frame = live->packets;

	for (const struct sniffer_packet *packet = lent.next; packet < lent.end; packet++) {
		*record = (struct record){ { packet->data, packet->caplen, packet->len },
					   packet->time,
					   frame + 1,
					   live->link,
					   lent.ports ? lent.ports[packet - lent.next] : 0 };
		if (live->selector.filter && !selector_takes(&live->selector, record))
			continue;
		record++->bytes.captured = MIN(packet->caplen, snaplen);
		frame++;
	}
	batch->count = (uint32_t)(record - batch->records);
	live->packets = frame;
	live->batch->next = lent.end;
}

/*
 * After the end has come, what was already captured is still read: until the ring is empty, or
 * under a flood, until a packet is from after the end. A host's time stamp says nothing of that,
 * so at least a whole ring is read.
 */
static enum read_result read_batch(struct live *live, struct batch *batch)
{
	const struct sniffer_batch *lent = live->batch;
	uint32_t count;

	batch->count = 0;
	if (live->over)
		return READ_END;
	if (live->unclocked >= PACKETS_A_CLOCK_READ || live->idled || live_interruptions)
		mind_the_end(live);
	if (live->idled)
		live->short_reads = 0;
	if (live->short_reads == SHORT_READS_A_REST) {
		live->engine->rest(live->sniffer);
		live->short_reads = 0;
	}
	live->idled = false;
	if (live->engine->borrow(live->sniffer, &live->failure))
		return READ_FAILED;
	count = (uint32_t)(lent->end - lent->next);
	live->short_reads += count < SNIFFER_BATCH;
	if (!count)
		return find_nothing(live);
	live->unclocked += count;
	live->drained += live->until ? count : 0;
	live->over = live->drained > LARGEST_RING && lent->end[-1].time > live->until + LINGER_NS;
	take_packets(live, batch);
	return READ_PACKET;
}

enum read_result live_read(struct live *live, struct batch *batch)
{
	const enum read_result result = read_batch(live, batch);

	if (live->owners)
		owners_watch(live->owners, batch);
	return result;
}

struct drops live_drops(const struct live *live, uint32_t port)
{
	/* The engine keeps running totals, for one asker at a time. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct sniffer_stats stats;

	pthread_mutex_lock(&lock);
	live->engine->port_stats(live->sniffer, port, &stats);
	pthread_mutex_unlock(&lock);
	return drops_of(&stats);
}

struct counter_set live_counters(const struct live *live, const struct point *point)
{
	const uint32_t port = sampler_port_named(live->sampler, point->origin.port);

	return port == NO_SAMPLED_PORT ? (struct counter_set){ 0 }
				       : sampler_totals(live->sampler, port);
}

void live_hear_link(const struct live *live)
{
	live->engine->wait(live->sniffer, 0);
}

static void end_part(const struct live *live, const struct point *point, struct drops drops)
{
	struct part *part = point->parts->pdata[0];

	counter_set_clear(&part->counters);
	part->counters = live_counters(live, point);
	part->whole = true;
	part->ending = (struct ending){ .since = live->since,
					.until = live->until ?: now_ns(CLOCK_REALTIME),
					.drops = drops,
					.last = true };
}

void live_end_parts(const struct live *live, const struct points *points)
{
	live_hear_link(live);
	if (live->sampler)
		sampler_refresh(live->sampler);
	for (uint32_t i = 0; i < points->all->len; i++)
		end_part(live, points_at(points, i), live_drops(live, i));
}

void live_note_parts(const struct live *live, const struct points *points,
		     const struct drops *drops)
{
	live_hear_link(live);
	for (uint32_t i = 0; i < points->all->len; i++)
		end_part(live, points_at(points, i), drops[i]);
}

char *live_counts_text(uint64_t captured, const struct drops *drops)
{
	char port[32] = "an unknown number";

	if (drops->port.known)
		snprintf(port, sizeof(port), "%ju", (uintmax_t)drops->port.value);
	return g_strdup_printf("%ju packets captured, %s dropped, %s dropped by the port",
			       (uintmax_t)captured, drops_text(*drops).text, port);
}

void live_say_counts(uint64_t captured, const struct drops *drops)
{
	g_autofree char *text = live_counts_text(captured, drops);

	complain("%s", text);
}
