// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/intake.h"

/* With input_read()'s own pace, this keeps a file within a second of the wire. */
#define FLUSH_NS (250 * NS_PER_MS)
#define BATCHES_A_CLOCK_READ 16

/* The spool has left the cache when its turn comes again. A longer copy fetches ahead by itself. */
#define FETCH_LEAD (4 * KIB)
#define LONGEST_FETCH ((size_t)4 * CACHE_LINE)

/* When the ring is empty, no packet older than this is still to come. */
#define IN_FLIGHT_NS (60 * NS_PER_MS)

/* With its comments; a whole packet and a comment more are still below SPOOL_MAX_RECORD. */
#define MAX_COMMENTED_BYTES (384 * KIB)

/* A flight recorder's file may start anywhere, so it states the owners this often in its memory. */
#define STATEMENTS_HELD 16

static void begin_segment(struct recorder *recorder, uint64_t position)
{
	recorder->segment = (struct segment){ position, position, .since = recorder->covered };
	recorder->at = spool_at(&recorder->spool, position);
	recorder->last = NULL;
	recorder->limit = 0;
}

static void restate_owners(struct recorder *recorder)
{
	recorder->restate_at =
		recorder->segment.end + recorder->recording->before_bytes / STATEMENTS_HELD;
	if (!recorder->owners)
		return;
	owners_restate(recorder->owners);
	recorder->due = owners_due(recorder->owners);
}

/* A file starts at a block's start, with room for its head. */
static void begin_file(struct recorder *recorder, uint64_t after)
{
	recorder->file_origin = roundup(after, SPOOL_BLOCK);
	begin_segment(recorder, recorder->file_origin + recorder->writer.head_size);
	spool_await_room(&recorder->spool, recorder->segment.end);
	restate_owners(recorder);
}

/* The last packet has been written, or has grown, by this much. */
static void advance(struct recorder *recorder, size_t size, uint8_t *packet_end)
{
	const uint8_t *const end = recorder->spool.memory + recorder->spool.size;

	recorder->at = unlikely(packet_end >= end)
			       ? mempcpy(recorder->spool.memory, end, (size_t)(packet_end - end))
			       : packet_end;
	recorder->segment.end += size;
}

static void comment_on_last(struct recorder *recorder, const char *text)
{
	size_t growth;

	if (!spool_await_room(&recorder->spool,
			      recorder->segment.end + strlen(text) + COMMENT_ROOM))
		return;
	growth = encode_comment(recorder->last, text);
	advance(recorder, growth, recorder->last + packet_size_at(FORMAT_PCAPNG, recorder->last));
}

static size_t room_for_comment(const struct recorder *recorder)
{
	const uint64_t in_packet = packet_size_at(FORMAT_PCAPNG, recorder->last) + COMMENT_ROOM;
	const uint64_t in_file = recorder->segment.end - recorder->file_origin + COMMENT_ROOM;
	const uint64_t file_bytes = recorder->file_bytes ?: UINT64_MAX;

	return MIN(MAX_COMMENTED_BYTES - MIN(in_packet, MAX_COMMENTED_BYTES),
		   file_bytes - MIN(in_file, file_bytes));
}

/* An owner is learned after its flow's first packet, and the flow may have no other. */
static void place_stray_comments(struct recorder *recorder)
{
	const struct packet_body *last;

	if (!recorder->owners || !recorder->last)
		return;
	last = (const void *)(recorder->last + sizeof(struct block));
	for (char *text;
	     (text = owners_stray_comment(recorder->owners, last->interface,
					  (uint64_t)last->time_high << 32 | last->time_low,
					  room_for_comment(recorder)));
	     g_free(text))
		comment_on_last(recorder, text);
}

static void hand_over(struct recorder *recorder, enum segment_end ends)
{
	uint64_t end;

	place_stray_comments(recorder);
	end = recorder->segment.end;
	recorder->segment.ends = ends;
	recorder->segment.until = recorder->covered;
	spool_add(&recorder->spool, &recorder->segment);
	if (recorder->trigger.armed)
		spool_forget_before(&recorder->spool,
				    end - MIN(end, recorder->recording->before_bytes));
	recorder->flush_at = now_ns(CLOCK_MONOTONIC) + FLUSH_NS;
	begin_segment(recorder, end);
	if (recorder->trigger.armed && end >= recorder->restate_at)
		restate_owners(recorder);
}

static void rotate(struct recorder *recorder)
{
	hand_over(recorder, ENDS_FILE);
	begin_file(recorder, recorder->segment.end);
}

/*
 * Returns false if the recording is over. If the spool is full this waits, which leaves the packets
 * in the ring: they are lost only if that fills too, and then it counts them.
 */
static bool make_room(struct recorder *recorder, size_t size)
{
	const struct recording *recording = recorder->recording;
	const uint64_t file_bytes = recorder->file_bytes;
	const uint64_t used = recorder->segment.end - recorder->file_origin;
	uint64_t room;

	if (file_bytes && used + size > file_bytes &&
	    (recording->hold_bytes || used > recorder->writer.head_size)) {
		if (recording->hold_bytes)
			return false;
		rotate(recorder);
	} else if (recorder->segment.end + size >
			   recorder->segment.start + recorder->segment_bytes &&
		   recorder->segment.packets) {
		hand_over(recorder, ENDS_NOTHING);
	}
	room = spool_await_room(&recorder->spool, recorder->segment.end + size);
	recorder->limit = MIN(room, recorder->segment.start + recorder->segment_bytes);
	if (file_bytes)
		recorder->limit = MIN(recorder->limit, recorder->file_origin + file_bytes);
	return room;
}

static void fire(struct recorder *recorder, uint64_t time)
{
	const struct recording *recording = recorder->recording;

	recorder->trigger.armed = false;
	recorder->trigger.firings++;
	recorder->end_count = MIN(recorder->end_count, recorder->packets + recording->after_count);
	recorder->end_at = now_ns(CLOCK_MONOTONIC) + recording->after_duration;
	recorder->end_time = time + recording->after_duration;
	spool_let_go(&recorder->spool, false);
}

static void await_event(struct recorder *recorder)
{
	recorder->end_count = recorder->recording->count ?: UINT64_MAX;
	recorder->end_at = recorder->end_time = UINT64_MAX;
}

static bool keeps_events(const struct recording *recording)
{
	return recording_is_flight(recording) && recording->files_kept;
}

/* The packets or the time asked for have passed. Returns false if that ends the recording. */
static bool arm_again(struct recorder *recorder)
{
	const struct recording *recording = recorder->recording;

	if (!keeps_events(recording) || recorder->packets == (recording->count ?: UINT64_MAX))
		return false;
	hand_over(recorder, ENDS_FILE);
	spool_hold(&recorder->spool);
	begin_file(recorder, recorder->segment.end);
	await_event(recorder);
	trigger_arm_again(&recorder->trigger);
	recorder->owes_signal_comment = false;
	return true;
}

/* Returns the room that they need. */
static size_t gather_comments(struct recorder *recorder, const struct record *record,
			      uint32_t index, const char *cause)
{
	GPtrArray *comments = recorder->comments;
	size_t room = 0;

	g_ptr_array_set_size(comments, 0);
	if (cause || recorder->owes_signal_comment)
		g_ptr_array_add(comments, g_strdup(cause ?: SIGNAL_COMMENT));
	if (recorder->owners)
		owners_comment(recorder->owners, index, record, comments);
	for (guint i = 0; i < comments->len; i++)
		room += strlen(comments->pdata[i]) + COMMENT_ROOM;
	return room;
}

static inline void put_packet(struct recorder *recorder, const struct record *record)
{
	const size_t size = encode_packet(recorder->at, recorder->recording->format, record);

	for (size_t at = 0; at < MIN(size, LONGEST_FETCH); at += CACHE_LINE)
		__builtin_prefetch(recorder->at + FETCH_LEAD + at, 1);
	recorder->last = recorder->at;
	advance(recorder, size, recorder->at + size);
	recorder->segment.packets++;
	recorder->covered = MAX(recorder->covered, record->time);
	recorder->packets++;
	recorder->bytes +=
		record->bytes.length - (record->link == DLT_ERF ? sizeof(struct erf_header) : 0);
}

/* For a packet that may need room or comments. Returns false if the recording is over. */
static bool put_with_care(struct recorder *recorder, const struct record *record, uint32_t index,
			  const char *cause)
{
	const size_t size = packet_size(recorder->recording->format, record->bytes.captured);
	const uint64_t restate_at = recorder->restate_at;
	const bool comments = takes_comments(recorder);
	const size_t room = size + (comments ? gather_comments(recorder, record, index, cause) : 0);

	if (recorder->segment.end + room > recorder->limit && !make_room(recorder, room))
		return false;
	/* Making room began a file or a stretch of memory, in which nothing is stated yet. */
	if (comments && recorder->restate_at != restate_at)
		gather_comments(recorder, record, index, cause);
	put_packet(recorder, record);
	for (guint i = 0; i < recorder->comments->len; i++)
		comment_on_last(recorder, recorder->comments->pdata[i]);
	recorder->owes_signal_comment = false;
	return true;
}

/* Returns false if the recording is over. */
static bool store(struct recorder *recorder, const struct record *whole, uint32_t index)
{
	struct record record = *whole;
	const char *cause = NULL;
	size_t size;

	if (unlikely(record.time > recorder->end_time) && !arm_again(recorder))
		return false;
	if (unlikely(recorder->trigger.recording))
		cause = trigger_cause(&recorder->trigger, whole);
	record.bytes.captured = MIN(record.bytes.captured, recorder->snaplen);
	size = packet_size(recorder->recording->format, record.bytes.captured);
	if (likely(recorder->segment.end + size <= recorder->limit && !cause &&
		   !(recorder->due >> index & 1)))
		put_packet(recorder, &record);
	else if (!put_with_care(recorder, &record, index, cause))
		return false;
	if (unlikely(cause))
		fire(recorder, record.time);
	return recorder->packets < recorder->end_count || arm_again(recorder);
}

/* The packets that were in the ring when the signal came are from before it. */
static void heed_signal(struct recorder *recorder, bool idle)
{
	const uint64_t time = recorder->trigger.armed ? trigger_signal_time() : 0;

	if (!time ||
	    !(idle || recorder->covered >= time || now_ns(CLOCK_REALTIME) > time + FLUSH_NS))
		return;
	recorder->owes_signal_comment = !recorder->last;
	if (recorder->last && takes_comments(recorder))
		comment_on_last(recorder, SIGNAL_COMMENT);
	fire(recorder, MAX(time, recorder->covered));
}

/* Returns false if the recording is over. */
static bool mind_the_event(struct recorder *recorder, bool idle, uint64_t now)
{
	heed_signal(recorder, idle);
	if (recorder->packets >= recorder->end_count)
		return arm_again(recorder);
	if (now >= recorder->end_at && !keeps_events(recorder->recording)) {
		input_stop(recorder->input);
	} else if (now >= recorder->end_at && now - recorder->end_at >= IN_FLIGHT_NS) {
		if (idle)
			recorder->covered = MAX(recorder->covered, recorder->end_time);
		return arm_again(recorder);
	}
	return true;
}

/* A packet that has been handed over can no longer be given the comment that is on its way. */
static bool is_time_to_flush(struct recorder *recorder, bool idle, uint64_t now)
{
	const bool piped = idle && !strcmp(recorder->recording->path, "-");

	return recorder->segment.packets &&
	       (now >= recorder->flush_at || (piped && spool_is_empty(&recorder->spool))) &&
	       !(recorder->owners && owners_are_awaited(recorder->owners, now));
}

/* Returns false if the recording is over. */
static bool mind_the_time(struct recorder *recorder, bool idle)
{
	const struct recording *recording = recorder->recording;
	const bool held = recorder->trigger.armed || recording->hold_bytes;
	const uint64_t now = now_ns(CLOCK_MONOTONIC);

	if (recording->file_duration && now >= recorder->rotate_at) {
		recorder->rotate_at +=
			howmany(now + 1 - recorder->rotate_at, recording->file_duration) *
			recording->file_duration;
		if (idle)
			recorder->covered =
				MAX(recorder->covered, now_ns(CLOCK_REALTIME) - IN_FLIGHT_NS);
		rotate(recorder);
		hand_over(recorder, ENDS_NOTHING);
	} else if (!held && is_time_to_flush(recorder, idle, now)) {
		hand_over(recorder, ENDS_NOTHING);
	} else if (held && now >= recorder->flush_at) {
		place_stray_comments(recorder);
		recorder->flush_at = now + FLUSH_NS;
	}
	return mind_the_event(recorder, idle, now) && !spool_is_abandoned(&recorder->spool);
}

/* What the ring still holds when the writer has failed is lost too. */
static void refuse_the_rest(struct recorder *recorder, struct batch *batch, uint64_t stored)
{
	recorder->refused = batch->count - stored;
	input_stop(recorder->input);
	while (input_read(recorder->input, batch) > READ_END)
		recorder->refused += batch->count;
}

static bool store_batch(struct recorder *recorder, const struct batch *batch)
{
	bool goes_on = true;

	recorder->due = recorder->owners ? owners_due(recorder->owners) : 0;
	for (uint32_t i = 0; i < batch->count && goes_on; i++)
		goes_on = store(recorder, &batch->records[i], i);
	atomic_store_explicit(&recorder->shown_packets, recorder->packets, memory_order_relaxed);
	atomic_store_explicit(&recorder->shown_bytes, recorder->bytes, memory_order_relaxed);
	return goes_on;
}

enum read_result intake_run(struct recorder *recorder)
{
	enum read_result result;
	struct batch batch;

	for (uint32_t reads = 1; (result = input_read(recorder->input, &batch)) > READ_END;
	     reads++) {
		const uint64_t before = recorder->packets;
		const bool due = result == READ_IDLE || reads % BATCHES_A_CLOCK_READ == 0;

		if (store_batch(recorder, &batch) &&
		    (!due || mind_the_time(recorder, result == READ_IDLE)))
			continue;
		if (spool_is_abandoned(&recorder->spool))
			refuse_the_rest(recorder, &batch, recorder->packets - before);
		return result;
	}
	if (result == READ_END)
		recorder->covered = MAX(recorder->covered, input_live(recorder->input)->until);
	return result;
}

void intake_begin(struct recorder *recorder)
{
	await_event(recorder);
	recorder->rotate_at = now_ns(CLOCK_MONOTONIC) + recorder->recording->file_duration;
	begin_file(recorder, SPOOL_MAX_RECORD);
	hand_over(recorder, ENDS_NOTHING);
}

void intake_end(struct recorder *recorder)
{
	live_hear_link(input_live(recorder->input));
	/* What the ring drops while the disk catches up is no part of the recording. */
	losses_freeze(recorder->losses);
	if (recorder->writer.sampler)
		sampler_finish(recorder->writer.sampler);
	if (recorder->owners)
		owners_settle(recorder->owners);
	heed_signal(recorder, true);
	hand_over(recorder, ENDS_RECORDING);
	/* The packets since the last event are none, and their file would push an event out. */
	if (recorder->trigger.armed && recorder->trigger.firings)
		spool_forget_held(&recorder->spool);
	spool_let_go(&recorder->spool, true);
}
