// SPDX-License-Identifier: BSD-3-Clause
/* The recorder: the capture thread, and the start and the end of the other two. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/trigger.h"
#include "capture/recorder/writer.h"
#include "capture/thread.h"
#include "common/say.h"

#define SEGMENT_BYTES (4 * MIB)

/* With input_read()'s own pace, this keeps a file within a second of the wire. */
#define FLUSH_NS (250 * NS_PER_MS)
#define BATCHES_A_CLOCK_READ 16

/* When the ring is empty, no packet older than this is still to come. */
#define IN_FLIGHT_NS (60 * NS_PER_MS)

/* With its comments; a whole packet and a comment more are still below SPOOL_MAX_RECORD. */
#define MAX_COMMENTED_BYTES (384 * KIB)

/* A flight recorder's file may start anywhere, so it states the owners this often in its memory. */
#define STATEMENTS_HELD 16

#define TICK_US 100000U
#define TICKS_A_SECOND 10

/* After a second signal: how long one write may take, and how long breaking it off may. */
#define BLOCKED_NS (400 * NS_PER_MS)
#define UNINTERRUPTIBLE_TICKS 20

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

static bool takes_comments(const struct recorder *recorder)
{
	return recorder->recording->format == FORMAT_PCAPNG;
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

static enum read_result capture(struct recorder *recorder)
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

static struct progress progress_of(struct recorder *recorder)
{
	return (struct progress){ .packets = recorder->shown_packets,
				  .bytes = recorder->shown_bytes,
				  .dropped = drops_text(losses_total(recorder->losses)) };
}

/* A writer that is only catching up is left to finish, since signals often come in pairs. */
static void heed_second_signal(struct recorder *recorder, uint32_t *attempts)
{
	struct writer *writer = &recorder->writer;
	const uint64_t since = writer->busy_since;

	if (live_interruptions < 2 || !since || now_ns(CLOCK_MONOTONIC) - since < BLOCKED_NS)
		return;
	writer_give_up(writer);
	if (++*attempts < UNINTERRUPTIBLE_TICKS)
		return;
	complain("the output's file system does not answer; %ju packets were written, and the rest "
		 "of %ju are lost",
		 (uintmax_t)writer->packets, (uintmax_t)recorder->shown_packets);
	_exit(EXIT_FAILURE);
}

static void *monitor(void *argument)
{
	struct recorder *recorder = argument;
	const struct recording *recording = recorder->recording;
	struct progress progress = { 0 };
	uint32_t attempts = 0;

	for (bool last = false; !last;) {
		const uint64_t before = progress.bytes, then = now_ns(CLOCK_MONOTONIC);

		for (int tick = 0; tick < TICKS_A_SECOND && !last; tick++) {
			last = g_async_queue_timeout_pop(recorder->finished, TICK_US);
			heed_second_signal(recorder, &attempts);
		}
		progress = progress_of(recorder);
		progress.bits_a_second = 8e9 * (double)(progress.bytes - before) /
					 (double)(now_ns(CLOCK_MONOTONIC) - then);
		if (recording->show)
			recording->show(recording, &progress, last);
	}
	return NULL;
}

static uint64_t held_bytes(const struct recording *recording)
{
	return recording_is_flight(recording) ? recording->before_bytes : recording->hold_bytes;
}

static void create_spool(void *user)
{
	struct recorder *recorder = user;
	const uint64_t held = held_bytes(recorder->recording);

	spool_create(&recorder->spool, recorder->recording->memory + held + held / 16, held);
}

static uint64_t room_in_file(const struct recording *recording, uint32_t ports,
			     struct sampler *sampler)
{
	const uint64_t tail =
		(recording->format == FORMAT_PCAPNG ? (uint64_t)ports * TAIL_ROOM : 0) +
		(sampler ? sampler_text_room(sampler) : 0);

	if (!recording->file_bytes)
		return recording->hold_bytes;
	return MAX(recording->file_bytes, tail + 1) - tail;
}

/* The file is created last, so that a failed start leaves one that exists untouched. */
static void prepare(struct recorder *recorder)
{
	const struct recording *recording = recorder->recording;
	const uint64_t held = held_bytes(recording);
	struct live_request request = recording->live;
	const struct points *points;
	const struct live *live;

	recorder->snaplen = request.snaplen ? request.snaplen : MAX_SNAPLEN;
	request.snaplen = MAX(recorder->snaplen, trigger_snaplen(recording));
	/* Classic pcap has no place for owners or counters. */
	request.packets_only |= !takes_comments(recorder) && !recording->watch;
	recorder->segment_bytes = MAX(MIN(held ? held / 16 : SEGMENT_BYTES, SEGMENT_BYTES),
				      held / (SPOOL_SEGMENTS / 2));
	request.placed = create_spool;
	request.user = recorder;

	if (recording_is_flight(recording))
		trigger_catch_signal();
	recorder->input = input_from_port(&request, recording->duration);
	live = input_live(recorder->input);
	if (recording_is_flight(recording))
		trigger_start(&recorder->trigger, recording, recorder->input);
	if (takes_comments(recorder)) {
		recorder->owners = live->owners;
		recorder->writer.sampler = live->sampler;
	}
	recorder->comments = g_ptr_array_new_with_free_func(g_free);
	points = input_points(recorder->input);
	recorder->covered = live->since;
	recorder->losses = losses_create(live, points->all->len);
	recorder->writer.spool = &recorder->spool;
	recorder->writer.losses = recorder->losses;
	recorder->writer.head =
		(struct file_head){ recording->format, live->link, recorder->snaplen,
				    request.filter,    points,	   NULL };
	writer_prepare(&recorder->writer, recording);
	recorder->file_bytes = room_in_file(recording, points->all->len, recorder->writer.sampler);
	await_event(recorder);
	recorder->rotate_at = now_ns(CLOCK_MONOTONIC) + recording->file_duration;
	begin_file(recorder, SPOOL_MAX_RECORD);
	hand_over(recorder, ENDS_NOTHING);
	recorder->finished = g_async_queue_new();
}

static int conclude(struct recorder *recorder, enum read_result result)
{
	struct drops counts = losses_total(recorder->losses);
	const struct writer *writer = &recorder->writer;
	/* What a flight recorder let go of was not lost. */
	const uint64_t unwritten = recorder->packets - recorder->spool.forgotten - writer->packets;
	g_autofree char *outcome = trigger_outcome(&recorder->trigger);
	g_autofree char *closing = NULL;

	if (result == READ_FAILED)
		input_explain(recorder->input);
	if (writer->error == ECANCELED)
		complain("%s is blocked, so the %ju packets that waited for it are lost",
			 writer->files.name, (uintmax_t)(unwritten + recorder->refused));
	else if (writer->error)
		complain("cannot write %s: %s; it holds the packets before that",
			 writer->files.name, strerror(writer->error));
	if (recorder->trigger.armed && !recorder->trigger.firings)
		complain("%s, so %s has just the newest",
			 recorder->recording->watch ? "no packet made a finding"
						    : "no packet matched --until",
			 writer->files.name);
	if (counts.link_changes.value)
		complain("the link went down or up %ju times",
			 (uintmax_t)counts.link_changes.value);
	if (recorder->recording->conclude) {
		const struct progress progress = progress_of(recorder);

		recorder->recording->conclude(&progress);
	}
	counts.ring.value += unwritten + recorder->refused;
	closing = live_counts_text(writer->packets, &counts);
	complain("%s%s", closing, outcome);
	if (result == READ_FAILED || writer->error)
		return EXIT_FAILURE;
	if (recorder->recording->watch && recorder->trigger.firings)
		return EXIT_FIRED;
	return counts.ring.value || counts.port.value ? EXIT_LOSS : EXIT_SUCCESS;
}

static void end_capture(struct recorder *recorder)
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

int record(const struct recording *recording)
{
	static struct recorder recorder;
	pthread_t writer, watcher;
	enum read_result result;
	int status;

	recorder.recording = recording;
	prepare(&recorder);
	writer = thread_start(writer_run, &recorder.writer);
	if (recording->announce)
		recording->announce(recording, input_live(recorder.input));
	watcher = thread_start(monitor, &recorder);
	result = capture(&recorder);
	end_capture(&recorder);
	pthread_join(writer, NULL);
	g_async_queue_push(recorder.finished, &recorder);
	pthread_join(watcher, NULL);
	g_async_queue_unref(recorder.finished);
	status = conclude(&recorder, result);
	if (!input_close(recorder.input))
		status = EXIT_FAILURE;
	files_free(&recorder.writer.files);
	losses_free(recorder.losses);
	spool_free(&recorder.spool);
	trigger_free(&recorder.trigger);
	g_ptr_array_unref(recorder.comments);
	return status;
}
