// SPDX-License-Identifier: BSD-3-Clause
/* Captures a port's own traffic in each way, and holds the result against the port's counters. */
#include <glib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/engine.h"
#include "cmd/command.h"
#include "cmd/doctor/answers.h"
#include "cmd/doctor/doctor.h"
#include "common/record.h"

#define HEAD "%-10s %-8s %-8s %-13s %9s %9s %13s %6s %5s %5s  %s\n"
#define ROW "%-10s %-8s %-8s %-13s %9ju %9ju %13s %6ju %5ju %5ju  %s\n"
#define SMALL_RING ",buffer=2M"

static bool has_rings(const struct subject *subject)
{
	return subject->has_rings;
}

static bool strides(const struct subject *subject)
{
	return subject->is_mlx5 && !subject->infiniband;
}

static bool has_firmware_sniffer(const struct subject *subject)
{
	return subject->is_mlx5 && subject->infiniband;
}

static bool knows_its_address(const struct subject *subject)
{
	return subject->infiniband || subject->members;
}

static const struct trial trials[TRIALS] = {
	[TRIAL_DEFAULT] = { "default", "" },
	[TRIAL_SHORT] = { "-s 128", "", 128 },
	[TRIAL_VERBS] = { "verbs", ",ring=verbs", .suits = has_rings },
	[TRIAL_STRIDING] = { "striding", ",ring=striding", .suits = strides },
	[TRIAL_SENT] = { "sent", "", 128, SNIFFER_OUT, .suits = knows_its_address },
	[TRIAL_RECEIVED] = { "received", "", 128, SNIFFER_IN, .suits = knows_its_address },
	[TRIAL_UNSYNCED] = { "unsynced", "", .clock = SNIFFER_CLOCK_UNSYNCED, .suits = has_rings },
	[TRIAL_STALLED] = { "stalled", SMALL_RING, .stalls = true, .suits = has_rings },
	[TRIAL_STALLED_STRIDING] = { "stalled", SMALL_RING ",ring=striding", .stalls = true,
				     .suits = strides },
	[TRIAL_FIRST_DIRECTION] = { "one-way", "", .first_direction_only = true,
				    .suits = has_firmware_sniffer },
};

static void introduce(const struct sniffer_facts *port, void *user)
{
	struct subject *subject = user;
	struct utsname host = { 0 };

	subject->ports++;
	subject->members = *port->netdev != '\0';
	for (const char *c = port->members; *c; c++)
		subject->members += *c == ',';
	subject->has_rings = port->has_rings;
	subject->is_mlx5 = port->is_mlx5;
	subject->is_chelsio = port->has_tracers;
	subject->infiniband = port->infiniband;
	subject->counts_copies = port->counts_copies;
	subject->virtual_function = port->virtual_function;
	subject->switchdev = port->switchdev;
	uname(&host);
	printf("rdmacap " VERSION ", Linux %s %s, pages of %d KiB\nDriver %s, firmware %s, %s\n\n",
	       host.release, host.machine, getpagesize() / 1024,
	       *port->driver ? port->driver : "none", *port->firmware ? port->firmware : "unknown",
	       port->method ? port->method : "no method");
}

struct grade_of_trial {
	bool passed;
	const char *text;
};

static uint64_t wrong_icrcs(const struct score *score)
{
	uint64_t wrong = 0;

	for (size_t way = 0; way < WAYS; way++)
		wrong += score->ways[way].wrong_icrcs;
	return wrong;
}

/* Counters lag, and a host's time stamps do too. */
static struct grade_of_trial compare_with_port(const struct score *score,
					       const struct subject *subject)
{
	const uint64_t slack = score->counted / 20 + 10;
	const uint64_t copies = subject->counts_copies ? score->frames + score->stats.dropped : 0;

	/* They are missing in a container, and stand still for RoCE that arrives as plain Ethernet.
	 */
	if (!score->counted)
		return (struct grade_of_trial){ true, "not comparable" };
	if (score->captured > score->counted + slack)
		return (struct grade_of_trial){ false, "more than counted" };
	if (score->captured + score->at_the_edges + score->stats.dropped + copies + slack >=
	    score->counted)
		return (struct grade_of_trial){ true, "ok" };
	if (score->stats.certainty == SNIFFER_SOME)
		return (struct grade_of_trial){ true, "not comparable" };
	return (struct grade_of_trial){ false, "packets missing" };
}

static struct grade_of_trial grade(const struct score *score, const struct trial *trial,
				   const struct subject *subject)
{
	const bool partial = trial->direction != SNIFFER_BOTH || trial->first_direction_only;

	if (score->wrong_lengths || wrong_icrcs(score) || score->wrong_times)
		return (struct grade_of_trial){ false, "wrong packets" };
	/* A mirror port sends nothing, so one direction may well be empty. */
	if (partial)
		return (struct grade_of_trial){ true, score->frames ? "ok" : "none that way" };
	if (!score->frames)
		return (struct grade_of_trial){ false, score->counted ? "nothing seen"
								      : "no traffic to test with" };
	return compare_with_port(score, subject);
}

static bool passes(const struct trial *trial, const struct subject *subject, struct score *score)
{
	struct grade_of_trial result = { false, score->failure.text };

	trial_run(trial, subject, score);
	if (score->failure.text[0]) {
		printf("%-10s %s\n", trial->label, result.text);
	} else {
		result = grade(score, trial, subject);
		printf(ROW, trial->label, score->setup.ring, score->setup.drop_counter,
		       score->setup.clock, (uintmax_t)score->captured, (uintmax_t)score->counted,
		       drops_text(drops_of(&score->stats)).text, (uintmax_t)score->wrong_lengths,
		       (uintmax_t)wrong_icrcs(score), (uintmax_t)score->wrong_times, result.text);
	}
	fflush(stdout);
	return result.passed;
}

int selftest(const char *port)
{
	static struct results results;
	struct subject subject = { .name = port };
	struct sniffer_message message;
	bool passed = true;

	if (strpbrk(port, ",+"))
		misuse("--selftest takes one port, without options");
	if (engine()->survey(port, SNIFFER_LOOK, introduce, &subject, &message))
		die("%s", message.text);
	if (subject.ports != 1)
		misuse("%s is %u ports; name one of them", port, subject.ports);
	subject.watch =
		engine()->open(port, &(struct sniffer_config){ .statistics_only = true }, &message);
	if (!subject.watch)
		die("%s", message.text);
	printf("%83s\n" HEAD, "Wrong:", "Trial", "Ring", "Counter", "Clock", "Captured", "Counted",
	       "Dropped", "length", "ICRC", "time", "Result");
	for (size_t i = 0; i < TRIALS; i++)
		if (!trials[i].suits || trials[i].suits(&subject))
			passed &= passes(&trials[i], &subject, &results.scores[i]);
	results.idle_rate = trial_idle_rate(&subject);
	if (subject.has_rings && !has_firmware_sniffer(&subject))
		results.sniffers = trial_crowd(&subject, MOST_SNIFFERS, &results.crowd_refusal);
	print_answers(&subject, &results);
	engine()->close(subject.watch, &message);
	return !passed;
}
