// SPDX-License-Identifier: BSD-3-Clause
#include "findings/evidence.h"

#include "findings/finding.h"
#include "findings/lacks.h"

/* The shares of the packets that may be missing, and not understood, in a healthy capture. */
#define MOST_MISSING 0.2
#define MOST_UNKNOWN 0.01

/* An answer is overdue after this many times the slowest that the flow has had. */
#define OVERDUE 16

struct census {
	uint64_t packets; /* of connections, both ways */
	uint64_t answered_flows;
	uint64_t unanswered_flows;
	uint64_t unanswered_packets;
	uint64_t unasked_flows;
	uint64_t unasked_packets;
	uint64_t overdue_flows;
	uint64_t pooled_flows;
	uint64_t dc_packets;
	uint64_t iwarp_flows;
	uint64_t all_packets; /* of all flows, each at one point */
	uint32_t snapshot_needed;
	uint32_t snapshot_to_name; /* what flows carry */
	uint64_t timed_flows;
	uint64_t reordered_on_the_way;
	uint64_t arrived_flows; /* of which a second point saw every packet */
};

static bool is_overdue(const struct snapshot *snapshot, const struct row *row)
{
	const double slowest = MAX(row->ack_latency.max, row->read_latency.max);
	const int64_t waited = snapshot->totals.clock.latest -
			       MIN(row->unanswered_since, snapshot->totals.clock.latest);

	return waited >= STALL_NS && (double)waited >= OVERDUE * slowest &&
	       !snapshot->totals.clock.jumps;
}

static struct census take_census(const struct snapshot *snapshot)
{
	struct census census = { 0 };

	for (guint i = 0; i < snapshot->rows->len; i++) {
		const struct row *row = snapshot_row(snapshot, i);

		census.all_packets += row->requests + row->responses;
		if (row->path) {
			census.timed_flows += !!row->path->transits[REQUESTS].delay.samples;
			census.reordered_on_the_way += row->path->changes[CHANGE_REORDERED];
			census.arrived_flows +=
				row->path->transits[REQUESTS].lost.known && !path_lost(row->path);
		}
		if (row->transport == TRANSPORT_DC)
			census.dc_packets += row->requests + row->responses;
		census.iwarp_flows += row_is_iwarp(row);
		if (row->protocol)
			census.snapshot_needed = MAX(census.snapshot_needed, row->snapshot_needed);
		else
			census.snapshot_to_name =
				MAX(census.snapshot_to_name, row->snapshot_needed);
		if (!row_is_reliable(row) && !row_is_iwarp(row))
			continue;
		census.packets += row->requests + row->responses;
		census.answered_flows += row->requests && row->responses;
		census.unanswered_flows += row->responses ? 0 : row->flows;
		census.unanswered_packets += row->responses ? 0 : row->requests;
		census.unasked_flows += !row->requests;
		census.unasked_packets += row->requests ? 0 : row->responses;
		census.overdue_flows += is_overdue(snapshot, row);
		census.pooled_flows += row->pairing == ROW_POOLED ? row->flows : 0;
	}
	return census;
}

struct estimate estimate_traffic(const struct snapshot *snapshot)
{
	int64_t began = INT64_MAX, ended = INT64_MIN;
	struct estimate estimate = { 0 };
	double bytes = 0;

	for (guint i = 0; i < snapshot->rows->len; i++) {
		const struct row *row = snapshot_row(snapshot, i);
		estimate.messages += row->estimate.messages;
		bytes += (double)row->estimate.bytes;
		began = MIN(began, row->began.time);
		ended = MAX(ended, row->ended);
	}
	estimate.bytes = (uint64_t)MIN(bytes, 1e18);
	estimate.bits_a_second = ended > began ? 8e9 * bytes / (double)(ended - began) : 0;
	return estimate;
}

static double share_of(uint64_t part, uint64_t rest)
{
	return part ? (double)part / ((double)part + (double)rest) : 0;
}

static double share_missing(const struct snapshot *snapshot, const struct census *census)
{
	const uint64_t unseen =
		snapshot->sum.counts[COUNT_MISSED] + snapshot->sum.counts[COUNT_GAPS];

	return MAX(share_of(unseen, census->all_packets),
		   share_of(snapshot->coverage.drops.ring.value, snapshot->totals.clock.packets));
}

static void doubt_missing(GPtrArray *sentences, const struct snapshot *snapshot,
			  const struct census *census)
{
	const struct estimate estimate = estimate_traffic(snapshot);

	if (share_missing(snapshot, census) > MOST_MISSING)
		say(sentences,
		    "The capture lacks about %.0f%% of the packets: it was sampled or filtered, or "
		    "could not keep up. %s %s, at %s. Record with rdmacap dump -s 128.",
		    100 * share_missing(snapshot, census),
		    /* Only the frames that were seen are counted on iWARP. */
		    census->iwarp_flows ? "The flows carried at least"
					: "By their PSNs and MSNs the flows carried about",
		    counted(estimate.messages, "message").text,
		    rate_text(estimate.bits_a_second).text);
	else if (snapshot->coverage.drops.ring.value &&
		 snapshot->coverage.drops.certainty == SNIFFER_SOME &&
		 !snapshot->sum.counts[COUNT_MISSED])
		say(sentences, "The capture dropped packets and could not count them. Record with "
			       "-s 128 or a larger -B.");
}

static struct words cut_commands_text(const struct census *census)
{
	return words_of("The snapshot length cuts storage commands short, so not all their errors "
			"and latencies show. Record with -s %u or more.",
			census->snapshot_needed);
}

static void doubt_understanding(GPtrArray *sentences, const struct snapshot *snapshot,
				const struct census *census)
{
	const struct volume *traffic = snapshot->totals.traffic;
	const uint64_t named =
		traffic[TRAFFIC_MRC].packets + traffic[TRAFFIC_ULTRA_ETHERNET].packets;
	const uint64_t rdma = traffic[TRAFFIC_RDMA].packets;

	if (snapshot->coverage.failed)
		say(sentences, "Part of the input could not be read.");
	if (share_of(traffic[TRAFFIC_UNREADABLE].packets, rdma) > MOST_UNKNOWN)
		say(sentences, "%s could not be understood; rdmacap print shows what is there.",
		    counted(traffic[TRAFFIC_UNREADABLE].packets, "packet").text);
	if (share_of(named, rdma) > MOST_UNKNOWN)
		say(sentences,
		    "MRC and Ultra Ethernet are only counted, and the capture has %s of them.",
		    counted(named, "packet").text);
	if (share_of(census->dc_packets, rdma - MIN(rdma, census->dc_packets)) > MOST_UNKNOWN)
		say(sentences, "On DC only NAKs show loss, since its initiators' PSNs cannot be "
			       "told apart; the port's counters show timeouts.");
	if (census->snapshot_needed)
		say(sentences, "%s", cut_commands_text(census).text);
	if (snapshot->totals.headers_cut && snapshot->totals.answers_cut)
		say(sentences, "The snapshot length cuts off what tells an ACK from a NAK. Record "
			       "with -s 128 or more.");
}

void list_doubts(GPtrArray *sentences, const struct snapshot *snapshot)
{
	const struct census census = take_census(snapshot);
	const uint64_t one_sided = census.unanswered_packets + census.unasked_packets;

	doubt_understanding(sentences, snapshot, &census);
	doubt_missing(sentences, snapshot, &census);
	if (share_of(one_sided, census.packets - one_sided) > MOST_MISSING)
		say(sentences,
		    "The capture has only one direction of %s. Capture on one of the hosts, or "
		    "mirror both directions.",
		    counted(census.unanswered_flows + census.unasked_flows, "flow").text);
	else if (census.overdue_flows && !snapshot->sum.counts[COUNT_MISSED] &&
		 !drops_any(&snapshot->coverage.drops))
		say(sentences,
		    "At the end, an answer to %s was overdue. Capture for longer than the ACK "
		    "timeout.",
		    counted(census.overdue_flows, "flow").text);
	if (!census.packets && !census.dc_packets && census.arrived_flows < snapshot->rows->len)
		say(sentences, "The capture has only UC and UD packets, which nothing answers, so "
			       "nothing shows that they arrived. Capture while a reliable "
			       "connection runs, or at the receiver.");
}

static void list_missing(GPtrArray *sentences, const struct snapshot *snapshot,
			 const struct census *census)
{
	const uint64_t *counts = snapshot->sum.counts;
	const uint64_t unasked = census->unasked_flows;

	list_losses(sentences, &snapshot->coverage);
	if (counts[COUNT_MISSED])
		say(sentences,
		    "The capture missed %s that the network delivered, so its counts are lower "
		    "bounds.",
		    counted(counts[COUNT_MISSED], "packet").text);
	if (snapshot->missed_elsewhere)
		say(sentences,
		    "Points further from the requesters missed %s that the network delivered.",
		    counted(snapshot->missed_elsewhere, "packet").text);
	if (counts[COUNT_GAPS])
		say(sentences,
		    "Gaps of %s were neither acknowledged nor sent again; the network or the "
		    "capture lost them.",
		    counted(counts[COUNT_GAPS], "PSN").text);
	if (unasked)
		say(sentences, "The capture has responses but no request of %s.",
		    counted(unasked, "flow").text);
}

void list_shortfalls(GPtrArray *sentences, const struct snapshot *snapshot)
{
	const struct census census = take_census(snapshot);

	list_missing(sentences, snapshot, &census);
}

static void note_paths(GPtrArray *notes, const struct census *census)
{
	if (census->reordered_on_the_way)
		say(notes, "The fabric put %s out of order between the points.",
		    counted(census->reordered_on_the_way, "packet").text);
	if (census->timed_flows)
		say(notes, "One-way delays and clock offsets assume that the path is equally long "
			   "both ways.");
}

void list_notes(GPtrArray *notes, const struct snapshot *snapshot)
{
	const struct totals *totals = &snapshot->totals;
	const uint64_t *counts = snapshot->sum.counts;
	const struct census census = take_census(snapshot);

	list_missing(notes, snapshot, &census);
	if (!notes->len)
		say(notes, "The capture %s no %s is missing.",
		    snapshot->coverage.drops.ring.known
			    ? "dropped nothing, and"
			    : "does not say whether it dropped packets;",
		    census.iwarp_flows ? "packet of a flow" : "PSN");
	if (census.pooled_flows)
		say(notes,
		    "%s cannot be told apart, since they have the same hosts, source port and "
		    "PSNs; a pooled row has their sums.",
		    counted(census.pooled_flows, "flow").text);
	if (census.unanswered_flows)
		say(notes, "The capture has no response to %s.",
		    counted(census.unanswered_flows, "flow").text);
	if (counts[COUNT_DUPLICATES])
		say(notes,
		    "The capture holds a second copy of %s, as from a mirror of two ports; those "
		    "are not counted.",
		    counted(counts[COUNT_DUPLICATES], "packet").text);
	if (counts[COUNT_REORDERED])
		say(notes,
		    "%s came out of order without being sent again, as when a fabric sprays them "
		    "over several paths.",
		    counted(counts[COUNT_REORDERED], "packet").text);
	note_paths(notes, &census);
	if (census.snapshot_needed)
		say(notes, "%s", cut_commands_text(&census).text);
	else if (census.snapshot_to_name)
		say(notes,
		    "Too little of the SENDs was captured to tell whether they are storage "
		    "commands. If they are, their errors do not show; record with -s %u or more.",
		    census.snapshot_to_name);
	if (snapshot->unframed_bytes)
		say(notes,
		    "No frame could be found in %s of iWARP, so its counts of messages are lower "
		    "bounds; capture whole packets, from the connection's start.",
		    counted(snapshot->unframed_bytes, "byte").text);
	if (totals->headers_cut)
		say(notes,
		    "The snapshot ends inside the headers of %s; record with -s 128 or more.",
		    counted(totals->headers_cut, "packet").text);
	if (totals->checked_icrcs < totals->traffic[TRAFFIC_RDMA].packets)
		say(notes, "The ICRC was not checked in %s, which were not captured whole.",
		    counted(totals->traffic[TRAFFIC_RDMA].packets - totals->checked_icrcs, "packet")
			    .text);
	if (totals->clock.jumps)
		say(notes, "The time jumps %s; no latency is taken across a jump.",
		    counted(totals->clock.jumps, "time").text);
	if (totals->infiniband)
		say(notes, "An InfiniBand sniffer misses the retransmissions that its port sends, "
			   "so resend counts are lower bounds.");
}
