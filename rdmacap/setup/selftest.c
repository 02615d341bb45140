// SPDX-License-Identifier: BSD-3-Clause
/* Captures a port's own traffic on each ring, and holds the result against the port's counters. */
#include <glib.h>
#include <pcap/pcap.h>
#include <sys/utsname.h>

#include "command.h"
#include "setup/doctor.h"
#include "wire/icrc.h"

#define TRIAL_NS NS_PER_S
#define SETTLE_NS (60 * NS_PER_MS) /* longer than any ring holds a packet back */
#define CLOCK_SLACK_NS (10 * NS_PER_MS)
#define WHOLE 262144
#define HEAD "%-10s %10s %10s %8s %8s %6s %6s %9s  %s\n"
#define ROW "%-10s %10ju %10ju %8ju %8ju %6ju %6ju %9ju  %s\n"

static const struct trial {
	const char *label;
	const char *option;
	uint32_t snaplen;
	enum sniffer_direction direction;
} trials[] = {
	{ "default", "", WHOLE, SNIFFER_BOTH },
	{ "-s 128", "", 128, SNIFFER_BOTH },
	{ "verbs", ",ring=verbs", WHOLE, SNIFFER_BOTH },
	{ "striding", ",ring=striding", WHOLE, SNIFFER_BOTH },
	{ "sent", "", 128, SNIFFER_OUT },
	{ "received", "", 128, SNIFFER_IN },
};

struct subject {
	uint32_t ports;
	bool has_rings;
	bool strides;
	bool infiniband;
};

struct score {
	uint64_t began;
	uint64_t ended;
	uint64_t last_time;
	uint64_t captured; /* between those times, of the kind that the port counts */
	uint64_t counted;
	uint64_t dropped;
	uint64_t lengths;
	uint64_t icrcs;
	uint64_t times;
	uint64_t reordered;
};

static void introduce(const struct sniffer_facts *port, void *user)
{
	struct subject *subject = user;
	struct utsname host = { 0 };

	uname(&host);
	*subject = (struct subject){ subject->ports + 1, port->has_rings,
				     port->is_mlx5 && !port->infiniband, port->infiniband };
	printf("rdmacap " VERSION ", Linux %s %s, driver %s, %s\n", host.release, host.machine,
	       *port->driver ? port->driver : "none", port->method ? port->method : "no method");
}

static void grade_packet(struct score *score, const struct subject *subject,
			 const struct sniffer_packet *packet, uint64_t now)
{
	struct wire_packet decoded;

	wire_decode(subject->infiniband ? DLT_INFINIBAND : DLT_EN10MB,
		    (struct span){ packet->data, packet->caplen, packet->len }, &decoded);
	score->captured += (wire_is_rdma(&decoded) || !subject->has_rings) &&
			   packet->time >= score->began && packet->time <= score->ended;
	score->lengths += wire_is_rdma(&decoded) && decoded.malformed;
	score->icrcs += decoded.icrc && !decoded.malformed &&
			icrc_found(&decoded) != icrc_expected(&decoded);
	score->times +=
		packet->time > now + CLOCK_SLACK_NS || packet->time < score->began - TRIAL_NS;
	score->reordered += packet->time < score->last_time;
	score->last_time = packet->time;
}

static int read_until(struct sniffer *sniffer, uint64_t end, struct score *score,
		      const struct subject *subject, struct sniffer_message *message)
{
	struct sniffer_batch *batch = sniffer_batch(sniffer);

	for (uint64_t now = 0; now < end;) {
		if (sniffer_borrow(sniffer, message))
			return -1;
		now = now_ns(CLOCK_REALTIME);
		if (batch->next == batch->end)
			sniffer_wait(sniffer, 1);
		while (batch->next < batch->end)
			grade_packet(score, subject, batch->next++, now);
	}
	return 0;
}

static uint64_t port_packets(struct sniffer *watch)
{
	struct sniffer_stats stats;

	sniffer_stats(watch, &stats);
	return stats.port_packets;
}

static int measure(struct sniffer *sniffer, struct sniffer *watch, struct score *score,
		   const struct subject *subject, struct sniffer_message *message)
{
	const uint64_t before = port_packets(watch);
	struct sniffer_stats stats;

	*score = (struct score){ .began = now_ns(CLOCK_REALTIME), .ended = UINT64_MAX };
	if (read_until(sniffer, score->began + TRIAL_NS, score, subject, message))
		return -1;
	score->counted = port_packets(watch) - before;
	score->ended = now_ns(CLOCK_REALTIME);
	if (read_until(sniffer, score->ended + SETTLE_NS, score, subject, message))
		return -1;
	sniffer_stats(sniffer, &stats);
	score->dropped = stats.dropped;
	return 0;
}

/* NULL if all is well. The counters are not read at the very moments at which the trial begins and
 * ends. */
static const char *fault_of(const struct score *score, const struct trial *trial)
{
	const uint64_t slack = score->counted / 20 + 10;

	if (!score->captured)
		return score->counted ? "nothing seen" : "no traffic to test with";
	if (score->lengths || score->icrcs || score->times)
		return "wrong packets";
	if (trial->direction != SNIFFER_BOTH)
		return NULL;
	if (score->captured + score->dropped + slack < score->counted)
		return "packets missing";
	return score->captured > score->counted + slack ? "more than counted" : NULL;
}

static bool passes(const char *port, const struct trial *trial, const struct subject *subject,
		   struct sniffer *watch)
{
	g_autofree char *name = g_strconcat(port, trial->option, NULL);
	struct sniffer_message message;
	struct sniffer *sniffer =
		sniffer_open(name, &(struct sniffer_config){ .snaplen = trial->snaplen }, &message);
	const char *fault = message.text;
	struct score score;

	if (sniffer && subject->infiniband)
		sniffer_set_link(sniffer, SNIFFER_INFINIBAND);
	if (!sniffer || sniffer_set_direction(sniffer, trial->direction, &message) ||
	    measure(sniffer, watch, &score, subject, &message)) {
		printf("%-10s %s\n", trial->label, fault);
	} else {
		fault = fault_of(&score, trial);
		printf(ROW, trial->label, (uintmax_t)score.captured, (uintmax_t)score.counted,
		       (uintmax_t)score.dropped, (uintmax_t)score.lengths, (uintmax_t)score.icrcs,
		       (uintmax_t)score.times, (uintmax_t)score.reordered, fault ? fault : "ok");
	}
	fflush(stdout);
	if (sniffer)
		sniffer_close(sniffer);
	return !fault;
}

int selftest(const char *port)
{
	struct subject subject = { 0 };
	struct sniffer_message message;
	struct sniffer *watch;
	bool passed = true;

	if (strpbrk(port, ",+"))
		misuse("--selftest takes one port, without options");
	if (sniffer_survey(port, introduce, &subject, &message))
		die("%s", message.text);
	if (subject.ports != 1)
		misuse("%s is %u ports; name one of them", port, subject.ports);
	watch = sniffer_open(port, &(struct sniffer_config){ .snaplen = 1 }, &message);
	if (!watch)
		die("%s", message.text);
	printf("%51s\n" HEAD, "Wrong:", "Trial", "Captured", "Counted", "Dropped", "length", "ICRC",
	       "time", "Reordered", "Result");
	for (const struct trial *trial = trials; trial < trials + ARRAY_SIZE(trials); trial++)
		if (!*trial->option ||
		    (strstr(trial->option, "striding") ? subject.strides : subject.has_rings))
			passed &= passes(port, trial, &subject, watch);
	sniffer_close(watch);
	return !passed;
}
