// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/iwarp/rows.h"

#include "analysis/iwarp/messages.h"

/* Apart from the ids of channels' rows. */
#define FIRST_ID (UINT64_C(1) << 62)

/* It sent a segment again, or found the other end's window closed. */
static bool was_held_up(const struct stream_half *half)
{
	return half->resent_time != INT64_MIN ||
	       (half->ledger && half->ledger->counts[COUNT_RNR_NAKS]);
}

/* TCP has no requester: what holds up an end that only answers lies in that end's direction. */
static bool is_a_flow(const struct stream_half *half)
{
	return half->requests || was_held_up(half) ||
	       (!half->peer->requests &&
		(half->ledger || half->framed.next - half->first > MPA_LONGEST_START));
}

static void add_losses(struct snapshot *snapshot, struct row *row, const struct stream_half *half)
{
	const uint64_t unseen = window_unseen_below(&half->bytes, half->acknowledged);
	const uint64_t unframed = window_unseen_below(&half->framed, half->bytes.next);
	const uint64_t usual =
		MAX((uint64_t)(half->bytes.next - half->first) / MAX(half->segments, 1), 1);

	ledger_add(&row->ledger, half->ledger);
	if (unseen)
		ledger_of(&row->ledger)->counts[COUNT_MISSED] += howmany(unseen, usual);
	snapshot->unframed_bytes +=
		unframed - MIN(unframed, window_unseen_below(&half->bytes, half->bytes.next));
}

static void add_commands(struct row *row, const struct stream_half *half, int64_t now)
{
	const struct stream_half *peer = half->peer;
	const bool sees_all =
		half->answers &&
		!window_unseen_below(&peer->framed, MAX(peer->bytes.next, peer->acknowledged));

	row->protocol = (uint8_t)(commands_protocol(half->commands) ?: commands_protocol(peer->commands) ?: half->protocol);
	row->commands = commands_sum_up(half->commands, row->protocol, now, sees_all);
	row->snapshot_needed = follows_commands(row->protocol) ? half->snapshot_needed : 0;
}

/* Ports stand for QPs. */
static void add_trails(struct snapshot *snapshot, const struct streams *streams,
		       const struct stream_half *half)
{
	for (size_t i = 0; i < ARRAY_SIZE(half->tracks); i++)
		snapshot_add_trail(
			snapshot, snapshot->rows->len,
			(struct trail){ half->key.detail, STREAM_PORTS | half->key.number, i,
					.framing = i ? half->peer->framing : half->framing,
					.track = half->tracks[i] },
			&streams->track_room);
}

void add_stream_row(struct snapshot *snapshot, const struct intake *intake,
		    const struct stream_half *half)
{
	const struct stream_half *peer = half->peer;
	const struct unacknowledged *oldest = line_up_head(&half->unacknowledged);
	struct row row = { intake_hosts(intake, half->link),
			   UNKNOWN_QP,
			   UNKNOWN_QP,
			   1,
			   (uint16_t)half->key.number,
			   (uint16_t)half->key.detail,
			   half->service_port,
			   .transport = TRANSPORT_IWARP,
			   .pairing = half->answers ? ROW_PAIRED : ROW_UNPAIRED,
			   .both_ways = peer->requests,
			   .requests_framing = half->framing,
			   .responses_framing = peer->has_data ? peer->framing : half->framing,
			   .id = FIRST_ID + half->serial,
			   .requests = half->segments,
			   .responses = half->answers,
			   .sent_bytes = half->sent_bytes,
			   .ack_latency = latency_quantiles(&half->ack_latency),
			   .read_latency = latency_quantiles(&half->read_latency),
			   .began = half->has_data ? half->began : peer->began,
			   .ended = MAX(half->time, peer->time),
			   .unanswered_since = oldest ? MAX(oldest->time, half->last.time)
						      : read_unanswered_since(half),
			   .trace = half->trace };

	if (!is_a_flow(half))
		return;
	memcpy(row.completed, half->completed, sizeof(row.completed));
	row.estimate = row_completed(&row);
	add_losses(snapshot, &row, half);
	if (!is_a_flow(peer)) {
		add_losses(snapshot, &row, peer);
		row.responses = MAX(row.responses, peer->segments);
	}
	add_commands(&row, half, intake->totals.clock.latest);
	add_trails(snapshot, &intake->streams, half);
	g_array_append_val(snapshot->rows, row);
}
