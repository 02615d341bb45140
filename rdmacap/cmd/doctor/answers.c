// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/doctor/answers.h"

#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "common/record.h"

#define ANSWER(topic, format, ...) printf("%-18s " format "\n", topic, __VA_ARGS__)

static bool ran(const struct score *score)
{
	return score->tried && !score->failure.text[0];
}

static uintmax_t sent(const struct score *score)
{
	return score->ways[SNIFFER_SENT].frames;
}

static uintmax_t received(const struct score *score)
{
	return score->ways[SNIFFER_RECEIVED].frames;
}

struct figure {
	char text[32];
};

static struct figure figure_of(struct movement movement)
{
	struct figure figure = { "unknown" };

	if (movement.exists)
		snprintf(figure.text, sizeof(figure.text), "%ju", (uintmax_t)movement.amount);
	return figure;
}

static void answer_function(const struct subject *subject, const struct score *score)
{
	const char *kind = subject->virtual_function ? "a virtual function or subfunction"
			   : subject->infiniband     ? "an InfiniBand port"
			   : subject->switchdev	     ? "a physical function in switchdev mode"
						     : "a physical function";

	if (ran(score))
		ANSWER("Sniffer", "accepted on %s", kind);
	else if (score->failure.error)
		ANSWER("Sniffer", "refused on %s, with errno %d (%s)", kind, score->failure.error,
		       strerror(score->failure.error));
	else
		ANSWER("Sniffer", "not had on %s: %s", kind, score->failure.text);
}

static void answer_queue(const char *queue, const struct score *score)
{
	if (!ran(score))
		return;
	if (score->ways[SNIFFER_UNKNOWN_WAY].frames)
		ANSWER(queue, "%ju frames of unknown direction, %ju with a wrong length",
		       (uintmax_t)score->ways[SNIFFER_UNKNOWN_WAY].frames,
		       (uintmax_t)score->wrong_lengths);
	else
		ANSWER(queue, "%ju sent and %ju received frames, %ju with a wrong length",
		       sent(score), received(score), (uintmax_t)score->wrong_lengths);
}

static void answer_copies(const char *topic, const struct way_score *way)
{
	if (way->frames)
		ANSWER(topic,
		       "%ju with a VLAN tag, %ju with a wrong IP checksum, %ju of %ju ICRCs wrong",
		       (uintmax_t)way->tagged, (uintmax_t)way->wrong_checksums,
		       (uintmax_t)way->wrong_icrcs, (uintmax_t)way->icrcs);
}

static void answer_sight(const struct subject *subject, const struct score *score)
{
	answer_copies("Sent copies", &score->ways[SNIFFER_SENT]);
	answer_copies("Received copies", &score->ways[SNIFFER_RECEIVED]);
	if (!score->ways[SNIFFER_UNKNOWN_WAY].frames)
		ANSWER("Others' traffic",
		       "%ju frames between other addresses (VFs, or a mirror), %ju from the port "
		       "to itself",
		       (uintmax_t)score->ways[SNIFFER_FOREIGN].frames,
		       (uintmax_t)score->ways[SNIFFER_LOOPED].frames);
	if (!subject->infiniband) {
		ANSWER("Pause frames", "%ju seen; the port received %s", (uintmax_t)score->pauses,
		       figure_of(score->witnesses[WITNESS_PAUSES]).text);
		ANSWER("FCS", "on %ju frames; the port received %s with a bad one",
		       (uintmax_t)score->with_fcs,
		       figure_of(score->witnesses[WITNESS_BAD_FRAMES]).text);
	}
	for (uint32_t i = 0; subject->members > 1 && i < MIN(subject->members, MAX_BOND_MEMBERS);
	     i++)
		ANSWER("Bond", "member %u carried %s frames, while %ju were seen in all", i + 1,
		       figure_of(score->members[i]).text, (uintmax_t)score->frames);
	ANSWER("Long frames",
	       "the longest had %u bytes; %ju failed as too long, and the port counted %s",
	       score->longest, (uintmax_t)score->stats.too_long,
	       figure_of(score->witnesses[WITNESS_OVERSIZED]).text);
}

static void answer_drops(const char *topic, const struct score *score)
{
	if (!ran(score))
		return;
	ANSWER(topic, "counter %s; %ju seen, %s dropped, and the port counted %ju",
	       score->setup.drop_counter, (uintmax_t)score->frames,
	       drops_text(drops_of(&score->stats)).text, (uintmax_t)score->counted);
	for (size_t i = WITNESS_FIRST_OF_DROPS; i < WITNESSES; i++)
		if (score->witnesses[i].exists)
			ANSWER("", "the port's %s rose by %ju", witness_names[i],
			       (uintmax_t)score->witnesses[i].amount);
}

static void answer_time(const char *topic, const struct score *score, bool synced)
{
	if (!ran(score) || !score->frames)
		return;
	if (synced)
		ANSWER(topic, "%s; read %.1f us after its stamp at the soonest; %ju out of order",
		       score->setup.clock, (double)score->least_age / 1e3,
		       (uintmax_t)score->reordered);
	else
		ANSWER(topic, "%s; %.3f s ahead of the system's; %ju out of order",
		       score->setup.clock, -(double)(int64_t)score->clock_offset / 1e9,
		       (uintmax_t)score->reordered);
}

static void answer_cost(const struct results *results)
{
	const struct score *reading = &results->scores[TRIAL_DEFAULT],
			   *stalled = &results->scores[TRIAL_STALLED];

	if (ran(stalled) && reading->counted)
		ANSWER("Applications",
		       "%ju packets a second without a sniffer, %ju with one, %ju with one that "
		       "stalls",
		       (uintmax_t)results->idle_rate,
		       (uintmax_t)score_rate(reading, reading->counted),
		       (uintmax_t)score_rate(stalled, stalled->counted));
	ANSWER("Rate", "%ju frames a second read, %s dropped",
	       (uintmax_t)score_rate(reading, reading->frames),
	       drops_text(drops_of(&reading->stats)).text);
}

static void answer_life(const struct subject *subject, const struct results *results)
{
	const struct score *first = &results->scores[TRIAL_FIRST_DIRECTION];
	uint64_t changes = 0;

	if (results->crowd_refusal.text[0] || results->sniffers)
		ANSWER("Sniffers at once", "%u of %u were given packets%s%s", results->sniffers,
		       MOST_SNIFFERS, results->crowd_refusal.text[0] ? "; then: " : "",
		       results->crowd_refusal.text);
	for (size_t i = 0; i < TRIALS; i++)
		changes += results->scores[i].stats.link_changes;
	ANSWER("Link changes", "%ju during the trials", (uintmax_t)changes);
	if (ran(first))
		ANSWER("Direction 0 alone", "%ju sent and %ju received packets", sent(first),
		       received(first));
	ANSWER("Not tried", "a link flap, a firmware reset%s",
	       subject->infiniband && subject->is_mlx5 ? ", a second attach, a killed process, "
							 "unaligned buffers, what the unlock opens"
	       : subject->is_chelsio ? ", the other ports' channels, a first port that is down"
				     : "");
}

void print_answers(const struct subject *subject, const struct results *results)
{
	const struct score *scores = results->scores;

	putchar('\n');
	if (subject->has_rings)
		answer_function(subject, &scores[TRIAL_DEFAULT]);
	if (!ran(&scores[TRIAL_DEFAULT]))
		return;
	answer_queue("Default queue", &scores[TRIAL_DEFAULT]);
	if (subject->is_mlx5 && !subject->infiniband)
		answer_queue(scores[TRIAL_SHORT].setup.truncates ? "Null region" : "No null region",
			     &scores[TRIAL_SHORT]);
	answer_queue("Striding, by RSS", &scores[TRIAL_STRIDING]);
	answer_sight(subject, &scores[TRIAL_DEFAULT]);
	answer_drops("Overflow", &scores[TRIAL_STALLED]);
	answer_drops("Striding overflow", &scores[TRIAL_STALLED_STRIDING]);
	answer_time("Time", &scores[TRIAL_DEFAULT], true);
	answer_time("Adapter's clock", &scores[TRIAL_UNSYNCED], false);
	answer_cost(results);
	answer_life(subject, results);
}
