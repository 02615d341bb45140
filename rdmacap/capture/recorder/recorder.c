// SPDX-License-Identifier: BSD-3-Clause
/* The recorder: its start, its end, and the thread that shows its progress. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/intake.h"
#include "common/say.h"
#include "common/thread.h"

#define SEGMENT_BYTES (4 * MIB)

#define TICK_US 100000U
#define TICKS_A_SECOND 10

/* After a second signal: how long one write may take, and how long breaking it off may. */
#define BLOCKED_NS (400 * NS_PER_MS)
#define UNINTERRUPTIBLE_TICKS 20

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

/* On a quiet port no write would show that Wireshark has gone, and the sniffer would stay on. */
static void stop_if_reader_left(const struct recording *recording)
{
	struct pollfd output = { STDOUT_FILENO, 0, 0 };

	if (!live_interruptions && !strcmp(recording->path, "-") && poll(&output, 1, 0) > 0 &&
	    output.revents & (POLLERR | POLLHUP))
		kill(getpid(), SIGTERM);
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
			if (!last)
				stop_if_reader_left(recording);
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
	uint64_t tail = recording->format == FORMAT_PCAPNG ? (uint64_t)ports * TAIL_ROOM : 0;

	if (!recording->file_bytes)
		return recording->hold_bytes;
	if (sampler) {
		sampler_fit_files(sampler, recording->file_bytes);
		tail += sampler_text_room(sampler);
	}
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
	intake_begin(recorder);
	recorder->finished = g_async_queue_new();
}

static int conclude(struct recorder *recorder, enum read_result result)
{
	struct drops counts = losses_total(recorder->losses);
	const struct writer *writer = &recorder->writer;
	/* What a flight recorder let go of was not lost. */
	const uint64_t unwritten = recorder->packets - recorder->spool.forgotten - writer->packets;
	const bool tells_all = !recorder->recording->says_only_failures;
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
	if (tells_all && recorder->trigger.armed && !recorder->trigger.firings)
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
	if (tells_all)
		complain("%s%s", closing, outcome);
	if (result == READ_FAILED || writer->error)
		return EXIT_FAILURE;
	if (recorder->recording->watch && recorder->trigger.firings)
		return EXIT_FIRED;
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
	writer = thread_start(writer_run, &recorder.writer);
	if (recording->announce)
		recording->announce(recording, input_live(recorder.input));
	watcher = thread_start(monitor, &recorder);
	result = intake_run(&recorder);
	intake_end(&recorder);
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
