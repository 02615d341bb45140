// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/doctor/trial.h"

#include <glib.h>
#include <pcap/pcap.h>
#include <unistd.h>

#include "capture/engine.h"
#include "cmd/command.h"
#include "common/record.h"
#include "wire/checksum.h"
#include "wire/icrc.h"

#define TRIAL_NS NS_PER_S
#define STALL_NS (TRIAL_NS / 2)
#define CROWD_NS (TRIAL_NS / 2)
#define SETTLE_NS (60 * NS_PER_MS) /* longer than any ring holds a packet back */
#define CLOCK_SLACK_NS (10 * NS_PER_MS)

const char *const witness_names[WITNESSES] = {
	"rx_pause_ctrl_phy",
	"rx_crc_errors_phy",
	"rx_oversize_pkts_buffer",
	/* mlx5's, bnxt_re's, and two of mlx4's */
	"out_of_buffer",
	"rx_out_of_buffer",
	"rq_num_udsdprd",
	"num_cqovf",
};

/* The port's counters have its function's own RDMA, and not what a switch or a VF sends by. */
static bool is_counted(const struct subject *subject, const struct wire_packet *packet,
		       enum sniffer_way way)
{
	return !subject->has_rings || (wire_is_rdma(packet) && way != SNIFFER_FOREIGN);
}

static void grade_bytes(struct score *score, struct way_score *way,
			const struct wire_packet *packet)
{
	way->frames++;
	way->tagged += packet->tag_count != 0;
	way->wrong_checksums += packet->ipv4 && !packet->cut && !packet->malformed &&
				ipv4_checksum(packet->ipv4) != packet->ipv4->checksum;
	if (packet->icrc && !packet->malformed) {
		way->icrcs++;
		way->wrong_icrcs += icrc_found(packet) != icrc_expected(packet);
	}
	score->wrong_lengths += wire_is_rdma(packet) && (packet->malformed || packet->shortened);
	score->longest = MAX(score->longest, packet->frame.length);
	score->pauses += packet->kind == WIRE_PAUSE;
	score->with_fcs += packet->network_end >= ETH_ZLEN &&
			   packet->frame.length == packet->network_end + ETH_FCS_LEN;
}

struct run {
	const struct trial *trial;
	const struct subject *subject;
	struct sniffer *sniffer;
	struct score *score;
};

static void grade_packet(const struct run *run, const struct sniffer_packet *packet, uint64_t now)
{
	const enum sniffer_way way = engine()->way(run->sniffer, packet);
	struct score *score = run->score;
	struct wire_packet decoded;
	uint64_t time, slack = CLOCK_SLACK_NS;

	if (run->trial->clock == SNIFFER_CLOCK_UNSYNCED) {
		score->clock_offset = score->last_time ? score->clock_offset : now - packet->time;
		slack = TRIAL_NS;
	}
	time = packet->time + score->clock_offset;
	wire_decode(run->subject->infiniband ? DLT_INFINIBAND : DLT_EN10MB,
		    (struct span){ packet->data, packet->caplen, packet->len }, &decoded);
	grade_bytes(score, &score->ways[way], &decoded);
	if (time >= score->began && time <= score->ended) {
		score->frames++;
		score->captured += is_counted(run->subject, &decoded, way);
	} else if (time <= score->edges_end) {
		score->at_the_edges += is_counted(run->subject, &decoded, way);
	}
	score->wrong_times += time > now + slack || time < score->began - TRIAL_NS;
	score->reordered += time < score->last_time;
	score->least_age = MIN(score->least_age, now - MIN(now, time));
	score->last_time = time;
}

static int read_until(const struct run *run, uint64_t end)
{
	struct sniffer_batch *batch = engine()->batch(run->sniffer);

	for (uint64_t now = 0; now < end;) {
		if (engine()->borrow(run->sniffer, &run->score->failure))
			return -1;
		now = now_ns(CLOCK_REALTIME);
		if (batch->next == batch->end)
			engine()->wait(run->sniffer, 1);
		while (batch->next < batch->end)
			grade_packet(run, batch->next++, now);
	}
	return 0;
}

static uint64_t port_packets(const struct subject *subject)
{
	struct sniffer_stats stats;

	engine()->stats(subject->watch, &stats);
	return stats.port_packets;
}

/* Called twice, it leaves the differences. */
static void read_witnesses(const struct subject *subject, struct score *score)
{
	uint64_t value = 0, sent = 0;

	for (size_t i = 0; i < WITNESSES; i++) {
		score->witnesses[i].exists =
			engine()->counter(subject->watch, 0, witness_names[i], &value);
		score->witnesses[i].amount = value - score->witnesses[i].amount;
	}
	for (uint32_t i = 0; i < MIN(subject->members, MAX_BOND_MEMBERS); i++) {
		score->members[i].exists =
			engine()->counter(subject->watch, i, "rx_packets_phy", &value) &&
			engine()->counter(subject->watch, i, "tx_packets_phy", &sent);
		score->members[i].amount = value + sent - score->members[i].amount;
	}
}

static void measure(const struct run *run)
{
	struct score *score = run->score;
	uint64_t before;

	read_witnesses(run->subject, score);
	before = port_packets(run->subject);
	score->began = now_ns(CLOCK_REALTIME);
	score->ended = score->edges_end = score->least_age = UINT64_MAX;
	if (run->trial->stalls)
		usleep(STALL_NS / NS_PER_US);
	if (read_until(run, score->began + TRIAL_NS))
		return;
	score->ended = now_ns(CLOCK_REALTIME);
	score->counted = port_packets(run->subject) - before;
	score->edges_end = now_ns(CLOCK_REALTIME);
	read_witnesses(run->subject, score);
	if (!read_until(run, score->edges_end + SETTLE_NS))
		engine()->stats(run->sniffer, &score->stats);
}

void trial_run(const struct trial *trial, const struct subject *subject, struct score *score)
{
	const struct sniffer_config config = {
		.snaplen = trial->snaplen ? trial->snaplen : MAX_SNAPLEN,
		.clock = trial->clock,
		.first_direction_only = trial->first_direction_only
	};
	g_autofree char *name = g_strconcat(subject->name, trial->options, NULL);
	struct run run = { trial, subject, .score = score };

	*score = (struct score){ .tried = true };
	run.sniffer = engine()->open(name, &config, &score->failure);
	if (!run.sniffer)
		return;
	score->failure.text[0] = '\0';
	score->setup = engine()->setup(run.sniffer);
	if (subject->infiniband)
		engine()->set_link(run.sniffer, SNIFFER_INFINIBAND);
	if (!engine()->set_direction(run.sniffer, trial->direction, &score->failure))
		measure(&run);
	engine()->close(run.sniffer, &score->failure);
}

uint64_t trial_idle_rate(const struct subject *subject)
{
	const uint64_t before = port_packets(subject);
	struct score score = { .began = now_ns(CLOCK_REALTIME) };

	usleep(STALL_NS / NS_PER_US);
	score.counted = port_packets(subject) - before;
	score.ended = now_ns(CLOCK_REALTIME);
	return score_rate(&score, score.counted);
}

static bool gets_a_packet(struct sniffer *sniffer, uint64_t since)
{
	struct sniffer_batch *batch = engine()->batch(sniffer);
	struct sniffer_message unused;

	for (const uint64_t end = now_ns(CLOCK_MONOTONIC) + CROWD_NS;
	     now_ns(CLOCK_MONOTONIC) < end;) {
		if (engine()->borrow(sniffer, &unused))
			return false;
		if (batch->next == batch->end)
			engine()->wait(sniffer, 1);
		else if (batch->end[-1].time >= since)
			return true;
		batch->next = batch->end;
	}
	return false;
}

uint32_t trial_crowd(const struct subject *subject, uint32_t most, struct sniffer_message *refusal)
{
	g_autofree char *name = g_strconcat(subject->name, ",buffer=1M", NULL);
	struct sniffer **sniffers = g_new(struct sniffer *, most);
	struct sniffer_message unused;
	uint32_t opened = 0, fed = 0;
	uint64_t since;

	while (opened < most &&
	       (sniffers[opened] = engine()->open(
			name, &(struct sniffer_config){ .snaplen = MAX_SNAPLEN }, refusal)))
		opened++;
	if (opened == most)
		refusal->text[0] = '\0';
	since = now_ns(CLOCK_REALTIME);
	for (uint32_t i = 0; i < opened; i++)
		fed += gets_a_packet(sniffers[i], since);
	while (opened)
		engine()->close(sniffers[--opened], &unused);
	g_free(sniffers);
	return fed;
}
