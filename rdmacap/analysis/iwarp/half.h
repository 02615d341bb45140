/* SPDX-License-Identifier: BSD-3-Clause */
/* One direction of an iWARP connection. Sequence numbers are unwrapped, so they only grow. */
#ifndef IWARP_HALF_H
#define IWARP_HALF_H

#include "analysis/flow/channel.h"
#include "wire/iwarp.h"

/* A TCP packet. The sighting has only its time, its place, its link and its framing. */
struct tcp_sighting {
	const struct wire_packet *packet;
	const uint8_t *frame;
	const struct sighting *seen;
};

/* Bytes of a message, which TCP has yet to acknowledge. */
struct unacknowledged {
	int64_t end;
	int64_t time;
	uint32_t bytes;
	uint8_t verb;
	bool ends_message;
};

/* A READ or an atomic. Their responses come in order. */
struct open_read {
	int64_t end;
	int64_t time;
	uint32_t bytes;
	uint32_t key; /* of what it reads */
	uint32_t sink;
	uint8_t verb;
};

/* The last frame of a response, while bytes before its end are still to come. */
struct last_response {
	int64_t end;
	int64_t time;
	uint32_t bytes; /* of the whole response */
	uint32_t sink;
	bool has_sink;
};

/* In the order of the stream. Each member begins with its `end` there. */
struct line_up {
	GArray *all; /* or NULL */
	guint first;
};

struct stream_half {
	struct key key; /* its number is the source port, and its detail the destination's */
	struct stream_half *peer;
	uint64_t serial;
	uint32_t link;
	struct framing framing;
	struct moment began;
	int64_t time;
	uint16_t service_port;
	uint8_t protocol; /* as its handshake gave it */

	/* TCP */
	bool has_data;
	bool has_timed_bare_ack;
	struct window bytes; /* that were seen */
	int64_t first;
	int64_t acknowledged;
	int64_t progress_time;
	int64_t repeated_until; /* bytes before this may have been sent twice */
	uint32_t duplicate_acks;
	bool recovering;
	enum cause cause;

	struct {
		int64_t start;
		int64_t time;
		uint32_t ip_id;
	} last;
	int64_t shut_since; /* when the receiver's window closed; or NOT_SHUT */
	int64_t shut_counted;
	uint64_t segments; /* with data */
	uint64_t answers;  /* the other end's packets that acknowledged more, or had nothing else */
	int64_t quickest_ack; /* or INT64_MAX */
	int64_t resent_time;  /* of the newest retransmission; or INT64_MIN */
	float round_trip;
	uint32_t ip_id; /* of the last packet, with data or not */

	/* MPA, DDP and RDMAP */
	struct iwarp_stream markers;
	struct window framed; /* the bytes of the frames that were read */
	uint64_t requests;    /* frames */
	uint64_t sent_bytes;
	struct tally completed[VERB_ACK];
	uint32_t unfinished_bytes;
	uint32_t response_bytes; /* since the last response ended */
	struct line_up unacknowledged;
	struct line_up reads;
	struct line_up responses;
	int64_t responded_until;
	struct latency ack_latency;
	struct latency read_latency;
	struct moment rejected;
	uint16_t snapshot_needed;

	struct ledger *ledger;
	struct trace *trace;
	struct track *tracks[2]; /* of its segments, and of the ACKs for them */
	struct commands *commands;
};

#define NOT_SHUT INT64_MIN

/* In a track, PSNs stand for words of the stream. */
#define STREAM_WORD 4

/* What all streams share. */
struct streams {
	GHashTable *halves; /* that packets can still reach */
	GPtrArray *all;
	uint64_t created;
	bool traced;
	bool tracked;
	bool forgets;
	int64_t sweep_at;
	uint64_t shed; /* flows that were forgotten early */
	struct track_room track_room;
	struct stream_half *last;
	uint32_t events; /* of the last packet; see flow/events.h */
};

static inline int64_t sequence_near(int64_t other, uint32_t sequence)
{
	return other + (int32_t)(sequence - (uint32_t)other);
}

static inline guint line_up_length(const struct line_up *line)
{
	return line->all ? line->all->len - line->first : 0;
}

/* NULL past the last. */
void *line_up_at(const struct line_up *line, guint index);

static inline void *line_up_head(const struct line_up *line)
{
	return line_up_at(line, 0);
}

static inline void *line_up_tail(const struct line_up *line)
{
	return line_up_length(line) ? line_up_at(line, line_up_length(line) - 1) : NULL;
}

void line_up_add(struct line_up *line, const void *member, guint size);
void line_up_drop(struct line_up *line);

#endif
