// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/iwarp/messages.h"

#include "analysis/flow/events.h"
#include "analysis/intake/payload.h"

#define ATOMIC_BYTES 8U

/* Adapters allow fewer READs than this to be outstanding. */
#define READS_SEARCHED 256U

struct frame {
	struct iwarp_message message;
	int64_t start;
	int64_t end;
	const struct tcp_sighting *segment;
};

static void take_start(struct streams *streams, struct stream_half *half, const struct frame *frame)
{
	const struct span data = iwarp_payload(frame->segment->packet, &frame->message);

	half->markers.origin = (uint32_t)frame->end;
	half->peer->markers.markers = frame->message.flags & MPA_MARKERS;
	half->service_port = half->peer->service_port =
		(uint16_t)(frame->message.kind == IWARP_REQUEST ? half->key.detail
								: half->key.number);
	if (frame->message.kind == IWARP_REQUEST)
		half->protocol = half->peer->protocol = (uint8_t)protocol_of_request(&(
			struct connection_request){
			0, half->service_port, iwarp_application_data(&frame->message, data) });
	if (frame->message.kind == IWARP_REPLY && frame->message.flags & MPA_REJECT) {
		half->rejected = moment_of(frame->segment->seen);
		streams->events |= EVENT_HANDSHAKE;
	}
}

/*
 * TCP holds an ACK back to send it with the answer, so its time may be all the target's. Only the
 * quickest measures the network, and none does while every ACK has come with data.
 */
static int64_t network_round_trip(const struct stream_half *half)
{
	return half->has_timed_bare_ack ? half->quickest_ack : 0;
}

static void take_send(struct streams *streams, struct stream_half *half, const struct frame *frame)
{
	const struct wire_packet *packet = frame->segment->packet;
	const struct sighting *seen = frame->segment->seen;
	const struct span payload = iwarp_payload(packet, &frame->message);
	struct exchange exchange;

	read_payload(payload, (size_t)(payload.data - frame->segment->frame), &exchange);
	if (packet->payload.captured < packet->payload.length)
		half->snapshot_needed = MAX(half->snapshot_needed, exchange.needed);
	if (exchange.protocol &&
	    commands_take(&half->commands, &half->peer->commands, &exchange,
			  &(struct sending){ moment_of(seen), seen->epoch, frame->end,
					     frame->end <= half->acknowledged,
					     (float)network_round_trip(half) }))
		streams->events |= EVENT_COMMAND;
}

static void expect_ack(struct stream_half *half, const struct frame *frame, enum verb verb)
{
	const struct unacknowledged bytes = { frame->end, frame->segment->seen->time,
					      frame->message.length, (uint8_t)verb,
					      frame->message.last };

	half->requests++;
	half->sent_bytes += bytes.bytes;
	line_up_add(&half->unacknowledged, &bytes, sizeof(bytes));
}

void complete_messages(struct stream_half *half, int64_t time, bool bare)
{
	int64_t newest = INT64_MIN;

	for (const struct unacknowledged *bytes;
	     (bytes = line_up_head(&half->unacknowledged)) && bytes->end <= half->acknowledged;
	     line_up_drop(&half->unacknowledged)) {
		half->unfinished_bytes += bytes->bytes;
		if (bytes->ends_message) {
			half->completed[bytes->verb].messages++;
			half->completed[bytes->verb].bytes += half->unfinished_bytes;
			half->unfinished_bytes = 0;
		}
		newest = bytes->end > half->repeated_until ? bytes->time : INT64_MIN;
		if (half->commands)
			commands_acknowledge(half->commands, bytes->end,
					     MIN(time, MAX(bytes->time, half->resent_time) +
							       network_round_trip(half)));
	}
	/* An ACK is for the newest of them. The others have waited for it to be sent. */
	if (newest != INT64_MIN && time >= newest) {
		latency_add(&half->ack_latency, (float)(time - newest));
		smooth_round_trip(&half->round_trip, (float)(time - newest));
		half->quickest_ack = MIN(half->quickest_ack, time - newest);
		half->has_timed_bare_ack |= bare;
	}
}

static void expect_response(struct stream_half *half, const struct frame *frame)
{
	const struct ddp_header *header = &frame->message.header;
	const bool read = frame->message.opcode == RDMAP_READ_REQUEST;
	const struct open_read open = { frame->end,
					frame->segment->seen->time,
					read ? be32toh(header->read.size) : ATOMIC_BYTES,
					be32toh(header->read.source_stag),
					be32toh(header->read.sink_stag),
					read ? VERB_READ : VERB_ATOMIC };

	half->requests++;
	half->sent_bytes += open.bytes;
	line_up_add(&half->reads, &open, sizeof(open));
	if (read && half->peer->commands)
		commands_transfer(half->peer->commands, TRANSFER_READ, open.key, open.time);
}

static void take_response(struct stream_half *half, const struct frame *frame)
{
	const struct iwarp_message *message = &frame->message;
	const struct last_response last = { frame->end, frame->segment->seen->time,
					    half->response_bytes + message->length,
					    be32toh(message->header.stag),
					    message->tagged && !message->cut };

	half->response_bytes = message->last ? 0 : last.bytes;
	if (message->last)
		line_up_add(&half->responses, &last, sizeof(last));
}

/*
 * How many open READs a response ends: its own, and those before it, whose responses the capture
 * lacks. It is 0 if the capture lacks its READ. Many READs may have one sink, so after a gap it is
 * taken for the newest, or else every later response would be matched with too old a READ.
 */
static guint reads_ended_by(const struct line_up *reads, const struct last_response *response,
			    bool after_gap)
{
	const struct open_read *open;
	guint count = 0;

	for (guint i = 0; i < READS_SEARCHED && (open = line_up_at(reads, i)); i++) {
		if (response->has_sink && (open->verb != VERB_READ || open->sink != response->sink))
			continue;
		count = i + 1;
		if (!after_gap)
			break;
	}
	return count;
}

static void end_oldest_read(struct stream_half *reader)
{
	const struct open_read *open = line_up_head(&reader->reads);

	reader->completed[open->verb].messages++;
	reader->completed[open->verb].bytes += open->bytes;
	line_up_drop(&reader->reads);
}

static bool has_every_frame(const struct stream_half *half)
{
	return half->service_port &&
	       window_first_lacking(&half->framed, half->first) == half->framed.next;
}

static void match_response(struct stream_half *half, const struct last_response *response,
			   int64_t time)
{
	struct stream_half *reader = half->peer;
	const bool after_gap =
		window_first_lacking(&half->framed, half->responded_until) < response->end;
	guint count = reads_ended_by(&reader->reads, response, after_gap);
	struct open_read *open = line_up_head(&reader->reads);

	half->responded_until = response->end;
	/* Some implementations write a READ's fields little-endian. The order still tells. */
	if (!count && open && has_every_frame(reader)) {
		reader->sent_bytes += (uint64_t)response->bytes - open->bytes;
		open->bytes = response->bytes;
		count = 1;
	}
	if (!count)
		return;
	while (--count)
		end_oldest_read(reader);
	open = line_up_head(&reader->reads);
	if (open->verb == VERB_READ && time >= open->time && !after_gap)
		latency_add(&reader->read_latency, (float)(time - open->time));
	if (half->commands)
		commands_transfer(half->commands, TRANSFER_READ_ENDS, open->key, time);
	end_oldest_read(reader);
}

void complete_responses(struct stream_half *half, int64_t time)
{
	for (const struct last_response *response;
	     (response = line_up_head(&half->responses)) &&
	     response->end <= window_first_lacking(&half->bytes, half->acknowledged);
	     line_up_drop(&half->responses))
		match_response(half, response, MAX(time, response->time));
}

int64_t read_unanswered_since(const struct stream_half *half)
{
	const struct open_read *newest = line_up_tail(&half->reads);
	const struct stream_half *peer = half->peer;
	const bool lacks_bytes =
		window_first_lacking(&peer->bytes, peer->acknowledged) < peer->bytes.next ||
		peer->acknowledged > peer->bytes.next;

	return newest && peer->last.time < newest->time && !lacks_bytes ? newest->time : INT64_MAX;
}

/* It ends the other end's requests, so it is that flow's. */
static void take_terminate(struct streams *streams, struct stream_half *half,
			   const struct frame *frame)
{
	struct ledger *ledger = ledger_of(&half->peer->ledger);

	if (ledger->counts[COUNT_FATAL_NAKS]++)
		return;
	ledger->first[INCIDENT_FATAL_NAK] = moment_of(frame->segment->seen);
	ledger->fatal.termination =
		frame->message.cut ? UNKNOWN_TERMINATION : be32toh(frame->message.header.terminate);
	streams->last = half->peer;
	streams->events |= 1U << INCIDENT_FATAL_NAK;
}

static void take_frame(struct streams *streams, struct stream_half *half, const struct frame *frame)
{
	const struct iwarp_message *message = &frame->message;

	switch (message->opcode) {
	case RDMAP_WRITE:
		expect_ack(half, frame, VERB_WRITE);
		if (half->peer->commands)
			commands_transfer(half->peer->commands, TRANSFER_WRITE,
					  be32toh(message->header.stag),
					  frame->segment->seen->time);
		break;
	case RDMAP_READ_REQUEST:
	case RDMAP_ATOMIC_REQUEST:
		expect_response(half, frame);
		break;
	case RDMAP_READ_RESPONSE:
	case RDMAP_ATOMIC_RESPONSE:
		take_response(half, frame);
		break;
	case RDMAP_TERMINATE:
		take_terminate(streams, half, frame);
		break;
	default:
		expect_ack(half, frame, VERB_SEND);
		if (!message->cut && !message->header.offset && !half->markers.markers)
			take_send(streams, half, frame);
	}
}

static bool read_frame(const struct stream_half *half, struct frame *frame)
{
	const struct wire_packet *packet = frame->segment->packet;
	uint32_t end;

	if (!iwarp_frame_at(&half->markers, packet, (uint32_t)frame->start, &frame->message, &end))
		return false;
	frame->end = sequence_near(frame->start, end);
	return true;
}

/* What has been framed ends where a frame begins. After a gap, one may well begin with the segment.
 */
void take_frames(struct streams *streams, struct stream_half *half,
		 const struct tcp_sighting *segment, int64_t start)
{
	const int64_t end = start + segment->packet->payload.length;
	struct frame frame = { .end = start, .segment = segment };

	while ((frame.start = window_first_lacking(&half->framed, frame.end)) < end &&
	       read_frame(half, &frame)) {
		window_take(&half->framed, frame.start, frame.end, half->acknowledged);
		if (frame.message.kind == IWARP_FRAME)
			take_frame(streams, half, &frame);
		else
			take_start(streams, half, &frame);
	}
	if (start < half->acknowledged)
		complete_messages(half, INT64_MIN, false);
	complete_responses(half, segment->seen->time);
}
