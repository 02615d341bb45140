// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/iwarp/tcp.h"

#include <netinet/tcp.h>

#include "analysis/flow/events.h"
#include "analysis/iwarp/messages.h"

/* A timer, or a probe for a lost tail, waits for two round trips at least. */
#define ROUND_TRIPS_OF_A_TIMER 2
#define SHORTEST_TIMER_NS ((int64_t)NS_PER_MS)

static void note(struct streams *streams, struct stream_half *half, enum incident incident,
		 const struct tcp_sighting *segment)
{
	keep_first(&ledger_of(&half->ledger)->first[incident], moment_of(segment->seen));
	streams->events |= 1U << incident;
	streams->last = half;
	if (half->trace)
		trace_spot(half->trace, 1U << incident);
}

/* Points cut a stream into other segments, so these serve only to find and to time it at another.
 */
static void track(struct streams *streams, struct track **place, const struct tcp_sighting *segment,
		  int64_t sequence)
{
	if (streams->tracked)
		track_take(place, &streams->track_room,
			   &(struct sighting){ segment->seen->time,
					       .psn = (uint32_t)sequence / STREAM_WORD & MASK_24,
					       .kind = SIGHTING_RESPONSE });
}

static void trace(struct stream_half *half, enum mark mark, const struct tcp_sighting *segment,
		  int64_t sequence)
{
	if (half->trace)
		trace_add(half->trace, mark,
			  (struct dot){ segment->seen->time, sequence, segment->seen->frame });
}

/* A sender gives a retransmission a new IP id. */
static bool is_copy(const struct stream_half *half, const struct tcp_sighting *segment,
		    int64_t start)
{
	return start == half->last.start && segment->packet->fragment_id == half->last.ip_id &&
	       segment->seen->time - half->last.time <
		       (half->last.ip_id ? LONGEST_REACTION_NS : SHORTEST_TIMEOUT_NS);
}

/* It is a single old byte, which keeps a connection alive or probes a closed window. */
static bool is_probe(const struct stream_half *half, const struct tcp_sighting *segment,
		     int64_t start)
{
	return segment->packet->payload.length == 1 &&
	       (start < half->acknowledged || half->shut_since != NOT_SHUT);
}

static void begin_round(struct streams *streams, struct stream_half *half,
			const struct tcp_sighting *segment, int64_t start, int64_t silence,
			bool timed_out)
{
	struct ledger *ledger = ledger_of(&half->ledger);
	const bool stuck = half->recovering && ledger->standstill.rounds &&
			   ledger->standstill.psn == ((uint32_t)start & MASK_24);

	half->recovering = true;
	half->cause = timed_out ? CAUSE_TIMEOUT : CAUSE_SEQUENCE_NAK;
	ledger->counts[COUNT_ROUNDS + half->cause]++;
	ledger->counts[COUNT_STALLED + CAUSE_TIMEOUT] += timed_out ? (uint64_t)silence : 0;
	if (timed_out)
		ledger->standstill =
			(struct standstill){ stuck ? ledger->standstill.rounds + 1 : 1,
					     (uint32_t)start & MASK_24, .cause = CAUSE_TIMEOUT };
	note(streams, half, timed_out ? INCIDENT_TIMEOUT : INCIDENT_LOSS, segment);
}

/*
 * A segment that fills a gap was only late, unless the receiver had asked for it, the sender had
 * waited, or its IP id shows that it left after the packet before it.
 */
static void take_old(struct streams *streams, struct stream_half *half,
		     const struct tcp_sighting *segment, int64_t start, enum fact fact)
{
	const int64_t silence = segment->seen->time - MAX(half->last.time, half->progress_time);
	const bool timed_out = silence >= MAX(SHORTEST_TIMER_NS,
					      ROUND_TRIPS_OF_A_TIMER * (int64_t)half->round_trip);
	const bool left_in_order = segment->packet->fragment_id == half->ip_id + 1;
	struct ledger *ledger = ledger_of(&half->ledger);

	if (fact == FACT_FILLS_GAP && !timed_out && !left_in_order && !half->duplicate_acks &&
	    !half->recovering) {
		ledger->counts[COUNT_REORDERED]++;
		return;
	}
	if (timed_out || !half->recovering)
		begin_round(streams, half, segment, start, silence, timed_out);
	ledger->counts[COUNT_RESENT + half->cause]++;
	ledger->counts[fact == FACT_FILLS_GAP ? COUNT_LOST_BEFORE : COUNT_LOST_BEYOND] +=
		start >= half->acknowledged && (fact == FACT_FILLS_GAP || half->duplicate_acks);
	half->repeated_until = half->bytes.next;
	half->resent_time = segment->seen->time;
	trace(half, MARK_RESENT, segment, start);
}

static void take_data(struct streams *streams, struct stream_half *half,
		      const struct tcp_sighting *segment, int64_t start)
{
	const int64_t end = start + segment->packet->payload.length;
	const bool is_new = start >= half->bytes.next;
	const enum fact fact = window_take(&half->bytes, start, end, half->acknowledged);

	if (is_new && half->acknowledged >= start)
		half->progress_time = segment->seen->time;
	if (is_new)
		trace(half, MARK_SENT, segment, start);
	else
		take_old(streams, half, segment, start, fact);
	/* A retransmission may have new bytes at its end. */
	window_cover(&half->bytes, start, end);
	half->segments++;
	half->last.start = start;
	half->last.time = segment->seen->time;
	half->last.ip_id = segment->packet->fragment_id;
	track(streams, &half->tracks[0], segment, start);
	take_frames(streams, half, segment, start);
}

static void take_window(struct streams *streams, struct stream_half *half,
			const struct tcp_sighting *segment)
{
	const bool shut = !segment->packet->tcp->window;
	struct ledger *ledger;

	if (!shut && half->shut_since == NOT_SHUT)
		return;
	ledger = ledger_of(&half->ledger);
	if (half->shut_since == NOT_SHUT) {
		ledger->counts[COUNT_RNR_NAKS]++;
		half->shut_since = half->shut_counted = segment->seen->time;
	}
	ledger->counts[COUNT_STALLED + CAUSE_RNR] +=
		(uint64_t)MAX(segment->seen->time - half->shut_counted, 0);
	ledger->longest_rnr = MAX(ledger->longest_rnr, segment->seen->time - half->shut_since);
	half->shut_counted = segment->seen->time;
	half->shut_since = shut ? half->shut_since : NOT_SHUT;
	note(streams, half, INCIDENT_RNR, segment);
}

/* `half` is the one that is acknowledged. A FIN takes a number, and is no byte. */
static void take_ack(struct streams *streams, struct stream_half *half,
		     const struct tcp_sighting *segment)
{
	const int64_t stated =
		sequence_near(half->acknowledged, be32toh(segment->packet->tcp->acknowledged));
	const int64_t next = stated == half->bytes.next + 1 ? half->bytes.next : stated;
	const bool bare = !segment->packet->payload.length;

	half->answers += bare || next > half->acknowledged;
	if (bare)
		track(streams, &half->tracks[1], segment, next);
	take_window(streams, half, segment);
	if (next <= half->acknowledged) {
		half->duplicate_acks += bare && next < half->bytes.next;
		return;
	}
	half->acknowledged = next;
	half->progress_time = segment->seen->time;
	half->duplicate_acks = 0;
	half->recovering &= next < half->repeated_until;
	if (half->ledger)
		half->ledger->standstill = (struct standstill){ 0 };
	complete_messages(half, segment->seen->time, bare);
	complete_responses(half, INT64_MIN);
}

/* Even an empty segment says how far its sender has got, and so shows a lost tail. A FIN takes one.
 */
static void take_empty(struct stream_half *half, int64_t start)
{
	if (start <= half->bytes.next + 1)
		return;
	window_take(&half->bytes, start, start, half->acknowledged);
	half->progress_time = half->time;
}

static void begin_data(struct stream_half *half, const struct tcp_sighting *segment)
{
	half->has_data = true;
	half->first = half->acknowledged = half->bytes.next = half->framed.next =
		half->repeated_until = half->responded_until =
			be32toh(segment->packet->tcp->sequence);
	half->last.start = -1;
	half->framing = segment->seen->framing;
	half->began = moment_of(segment->seen);
}

static bool was_ended(const struct stream_half *half)
{
	return half->ledger && half->ledger->counts[COUNT_FATAL_NAKS];
}

/* A reset may itself acknowledge the last bytes. */
static bool reset_cuts_requests_off(const struct stream_half *requester,
				    const struct tcp_header *reset)
{
	const struct unacknowledged *newest = line_up_tail(&requester->unacknowledged);

	if (read_unanswered_since(requester) != INT64_MAX)
		return true;
	return newest && !(reset->flags & TH_ACK &&
			   sequence_near(newest->end, be32toh(reset->acknowledged)) >= newest->end);
}

/* Some programs close every connection with a reset, so only one that fails requests is a fault. */
static void take_reset(struct streams *streams, struct stream_half *half,
		       const struct tcp_sighting *segment)
{
	struct stream_half *requester = half->peer;

	if (was_ended(half) || was_ended(requester) ||
	    !reset_cuts_requests_off(requester, segment->packet->tcp))
		return;
	ledger_of(&requester->ledger)->counts[COUNT_FATAL_NAKS]++;
	requester->ledger->fatal.is_reset = true;
	note(streams, requester, INCIDENT_FATAL_NAK, segment);
}

void take_tcp(struct streams *streams, struct stream_half *half, const struct tcp_sighting *segment)
{
	const struct wire_packet *packet = segment->packet;
	int64_t start;

	if (packet->payload.length && !half->has_data)
		begin_data(half, segment);
	start = sequence_near(half->bytes.next, be32toh(packet->tcp->sequence));
	half->time = segment->seen->time;
	if (packet->payload.length && is_copy(half, segment, start)) {
		ledger_of(&half->ledger)->counts[COUNT_DUPLICATES]++;
		return;
	}
	if (wire_is_marked(packet)) {
		ledger_of(&half->ledger)->counts[COUNT_MARKS]++;
		note(streams, half, INCIDENT_CONGESTION, segment);
	}
	if (packet->tcp->flags & (TH_FIN | TH_RST)) {
		commands_disconnect(half->commands, half->time);
		commands_disconnect(half->peer->commands, half->time);
	}
	if (packet->tcp->flags & TH_RST) {
		take_reset(streams, half, segment);
		return;
	}
	if (packet->tcp->flags & TH_ACK && half->peer->has_data)
		take_ack(streams, half->peer, segment);
	if (packet->payload.length && !is_probe(half, segment, start))
		take_data(streams, half, segment, start);
	else if (!packet->payload.length && half->has_data)
		take_empty(half, start);
	half->ip_id = packet->fragment_id;
}
