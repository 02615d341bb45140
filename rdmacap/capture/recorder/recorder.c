// SPDX-License-Identifier: BSD-3-Clause
/* The recorder: the capture thread, and the start and the end of the other two. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/input.h"
#include "capture/recorder/writer.h"
#include "common/say.h"

#define SEGMENT_BYTES (4 * MIB)

/* With input_read()'s own pace, this keeps a file within a second of the wire. */
#define FLUSH_NS (250 * NS_PER_MS)
#define BATCHES_A_CLOCK_READ 16

/* When the ring is empty, no packet older than this is still to come. */
#define IN_FLIGHT_NS (60 * NS_PER_MS)

/* What the trigger can read of a packet, whatever is written of it. */
#define TRIGGER_SNAPLEN 256U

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
	uint64_t limit;		/* up to this position, a packet needs no second thought */
	uint64_t covered;	/* until this time, on the packets' clock */
	uint64_t end_time;	/* likewise */
	uint64_t file_bytes;	/* for the head and the packets, or 0 */
	uint64_t file_origin;
	uint64_t flush_at; /* these are on the monotonic clock */
	uint64_t rotate_at;
	uint64_t end_at;
	uint64_t end_count;
	struct selector trigger; /* its filter is NULL once it has matched */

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
	recorder->limit = 0;
}

/* A file starts at a block's start, with room for its head. */
static void begin_file(struct recorder *recorder, uint64_t after)
{
	recorder->file_origin = roundup(after, SPOOL_BLOCK);
	begin_segment(recorder, recorder->file_origin + recorder->writer.head_size);
	spool_await_room(&recorder->spool, recorder->segment.end);
}

static void hand_over(struct recorder *recorder, enum segment_end ends)
{
	const uint64_t end = recorder->segment.end;

	recorder->segment.ends = ends;
	recorder->segment.until = recorder->covered;
	spool_add(&recorder->spool, &recorder->segment);
	if (recorder->trigger.filter)
		spool_forget_before(&recorder->spool,
				    end - MIN(end, recorder->recording->before_bytes));
	recorder->flush_at = now_ns(CLOCK_MONOTONIC) + FLUSH_NS;
	begin_segment(recorder, end);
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

	selector_free(&recorder->trigger);
	recorder->end_count = MIN(recorder->end_count, recorder->packets + recording->after_count);
	recorder->end_at = now_ns(CLOCK_MONOTONIC) + recording->after_duration;
	recorder->end_time = time + recording->after_duration;
	spool_let_go(&recorder->spool, false);
}

/* Returns false if the recording is over. */
static bool store(struct recorder *recorder, const struct record *whole)
{
	const enum file_format format = recorder->recording->format;
	const uint8_t *const end = recorder->spool.memory + recorder->spool.size;
	struct record record = *whole;
	size_t size;

	if (unlikely(record.time > recorder->end_time))
		return false;
	record.bytes.captured = MIN(record.bytes.captured, recorder->snaplen);
	size = packet_size(format, record.bytes.captured);
	if (unlikely(recorder->segment.end + size > recorder->limit) && !make_room(recorder, size))
		return false;
	recorder->at += encode_packet(recorder->at, format, &record);
	if (unlikely(recorder->at >= end))
		recorder->at = mempcpy(recorder->spool.memory, end, (size_t)(recorder->at - end));
	recorder->segment.end += size;
	recorder->segment.packets++;
	recorder->covered = MAX(recorder->covered, record.time);
	recorder->packets++;
	recorder->bytes +=
		record.bytes.length - (record.link == DLT_ERF ? sizeof(struct erf_header) : 0);
	if (unlikely(recorder->trigger.filter) && selector_takes(&recorder->trigger, whole))
		fire(recorder, record.time);
	return recorder->packets < recorder->end_count;
}

/* Returns false if the recording is over. */
static bool mind_the_time(struct recorder *recorder, bool idle)
{
	const struct recording *recording = recorder->recording;
	const bool held = recorder->trigger.filter || recording->hold_bytes;
	const bool piped = idle && !strcmp(recording->path, "-");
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
	} else if (!held && recorder->segment.packets &&
		   (now >= recorder->flush_at || (piped && spool_is_empty(&recorder->spool)))) {
		hand_over(recorder, ENDS_NOTHING);
	}
	if (now >= recorder->end_at)
		input_stop(recorder->input);
	return !spool_is_abandoned(&recorder->spool);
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

	for (uint32_t i = 0; i < batch->count && goes_on; i++)
		goes_on = store(recorder, &batch->records[i]);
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

/* Signals are for the capture thread alone. */
static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		die("cannot start a thread: %s", strerror(errno));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}

static uint64_t held_bytes(const struct recording *recording)
{
	return recording->trigger ? recording->before_bytes : recording->hold_bytes;
}

static void create_spool(void *user)
{
	struct recorder *recorder = user;
	const uint64_t held = held_bytes(recorder->recording);

	spool_create(&recorder->spool, recorder->recording->memory + held + held / 16, held);
}

static uint64_t room_in_file(const struct recording *recording, uint32_t ports)
{
	const uint64_t tail = recording->format == FORMAT_PCAPNG ? (uint64_t)ports * TAIL_ROOM : 0;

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
	request.snaplen = MAX(recorder->snaplen, recording->trigger ? TRIGGER_SNAPLEN : 1);
	recorder->segment_bytes = MAX(MIN(held ? held / 16 : SEGMENT_BYTES, SEGMENT_BYTES),
				      held / (SPOOL_SEGMENTS / 2));
	request.placed = create_spool;
	request.user = recorder;

	recorder->input = input_from_port(&request, recording->duration);
	live = input_live(recorder->input);
	if (recording->trigger &&
	    !selector_compile(&recorder->trigger, recording->trigger, live->link,
			      live->snaplen < MAX_SNAPLEN ? live->snaplen : UINT32_MAX, true))
		die("--until \"%s\": %s", recording->trigger, recorder->trigger.error);
	points = input_points(recorder->input);
	recorder->covered = live->since;
	recorder->losses = losses_create(live, points->all->len);
	recorder->writer.spool = &recorder->spool;
	recorder->writer.losses = recorder->losses;
	recorder->writer.head = (struct file_head){ recording->format, live->link,
						    recorder->snaplen, request.filter, points };
	writer_prepare(&recorder->writer, recording);
	recorder->file_bytes = room_in_file(recording, points->all->len);
	recorder->end_count = recording->count ? recording->count : UINT64_MAX;
	recorder->end_at = recorder->end_time = UINT64_MAX;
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

	if (result == READ_FAILED)
		input_explain(recorder->input);
	if (writer->error == ECANCELED)
		complain("%s is blocked, so the %ju packets that waited for it are lost",
			 writer->files.name, (uintmax_t)(unwritten + recorder->refused));
	else if (writer->error)
		complain("cannot write %s: %s; it holds the packets before that",
			 writer->files.name, strerror(writer->error));
	if (recorder->trigger.filter)
		complain("no packet matched --until, so %s has just the newest",
			 writer->files.name);
	if (counts.link_changes.value)
		complain("the link went down or up %ju times",
			 (uintmax_t)counts.link_changes.value);
	if (recorder->recording->conclude) {
		const struct progress progress = progress_of(recorder);

		recorder->recording->conclude(&progress);
	}
	counts.ring.value += unwritten + recorder->refused;
	live_say_counts(writer->packets, &counts);
	if (result == READ_FAILED || writer->error)
		return EXIT_FAILURE;
	return counts.ring.value || counts.port.value ? EXIT_LOSS : EXIT_SUCCESS;
}

int record(const struct recording *recording)
{
	static struct recorder recorder;
	pthread_t writer, watcher;
	enum read_result result;
	int status;

	recorder.recording = recording;
	prepare(&recorder);
	writer = start_thread(writer_run, &recorder.writer);
	if (recording->announce)
		recording->announce(recording, input_live(recorder.input));
	watcher = start_thread(monitor, &recorder);
	result = capture(&recorder);

	live_hear_link(input_live(recorder.input));
	/* What the ring drops while the disk catches up is no part of the recording. */
	losses_freeze(recorder.losses);
	hand_over(&recorder, ENDS_RECORDING);
	spool_let_go(&recorder.spool, true);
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
	selector_free(&recorder.trigger);
	return status;
}
