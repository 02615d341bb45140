/* SPDX-License-Identifier: BSD-3-Clause */
/* The capture thread's part of a recording: packets and comments into the spool, and events. */
#ifndef DUMP_INTAKE_H
#define DUMP_INTAKE_H

#include "capture/recorder/trigger.h"
#include "capture/recorder/writer.h"

struct recorder {
	const struct recording *recording;
	struct input *input;
	struct spool spool;
	struct losses *losses;
	struct writer writer;
	GAsyncQueue *finished; /* gets one item, at the end */

	uint32_t snaplen;
	uint64_t segment_bytes;
	struct segment segment; /* being filled */
	uint8_t *at;		/* where it ends */
	uint8_t *last;		/* its last packet, which can still be given comments; or NULL */
	uint64_t limit;		/* up to this position, a packet needs no second thought */
	uint64_t covered;	/* until this time, on the packets' clock */
	uint64_t end_time;	/* likewise */
	uint64_t file_bytes;	/* for the head and the packets, or 0 */
	uint64_t file_origin;
	uint64_t flush_at; /* these are on the monotonic clock */
	uint64_t rotate_at;
	uint64_t end_at;
	uint64_t end_count;
	struct trigger trigger; /* all zero unless this is a flight recorder */

	struct owners *owners; /* or NULL */
	uint64_t due;	       /* a bit for each record of the batch that may need comments */
	uint64_t restate_at;   /* a position */
	GPtrArray *comments;
	bool owes_signal_comment;

	uint64_t packets;
	uint64_t bytes;
	uint64_t refused;		/* packets that came after the writer had failed */
	_Atomic uint64_t shown_packets; /* copies for the monitor */
	_Atomic uint64_t shown_bytes;
};

/* Begins the first file. */
void intake_begin(struct recorder *recorder);

/* Returns the last read's result, once the recording is over. */
enum read_result intake_run(struct recorder *recorder);

/* Hands the rest to the writer. */
void intake_end(struct recorder *recorder);

static inline bool takes_comments(const struct recorder *recorder)
{
	return recorder->recording->format == FORMAT_PCAPNG;
}

#endif
