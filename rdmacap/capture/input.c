// SPDX-License-Identifier: BSD-3-Clause
#include "capture/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/engine.h"
#include "capture/file/reader.h"
#include "common/say.h"

#define PACKETS_A_CLOCK_READ 1024
#define IDLE_NS (100 * NS_PER_MS)
#define LARGEST_RING 32768

/* Longer than an interface's ring, or a merge, holds a packet back. */
#define LINGER_NS (60 * NS_PER_MS)

struct file {
	const char *name;
	struct reader reader;
	struct record record; /* its next packet */
};

struct link_filter {
	int link;
	struct selector selector;
};

struct input {
	struct live live;
	uint64_t began; /* or when the end came */
	uint64_t duration;
	uint64_t stop_at; /* on the packets' clock, once the end has come */
	uint64_t reads;
	bool ending;
	bool over;
	bool idled;
	bool failed;
	struct sniffer_message failure; /* of the port */

	struct file *files;
	size_t file_count;
	struct file **heap; /* those with packets left, the earliest first */
	size_t heap_count;
	size_t unread; /* files from the top of the heap on whose next packet is not yet read */

	const char *filter;
	struct link_filter *filters;
	size_t filter_count;
};

static bool passes(struct input *input, const struct record *record)
{
	size_t i = 0;

	while (i < input->filter_count && input->filters[i].link != record->link)
		i++;
	if (i == input->filter_count) {
		input->filters = g_realloc_n(input->filters, i + 1, sizeof(*input->filters));
		input->filters[input->filter_count++].link = record->link;
		input->failed |= !selector_compile(&input->filters[i].selector, input->filter,
						   record->link, UINT32_MAX, false);
	}
	return input->filters[i].selector.filter &&
	       selector_takes(&input->filters[i].selector, record->bytes);
}

/* A filter that suits neither Ethernet nor InfiniBand is refused before anything is read. */
static void check_filter(const char *expression)
{
	struct selector ethernet, cooked = { 0 };

	if (!selector_compile(&ethernet, expression, DLT_EN10MB, UINT32_MAX, false) &&
	    !selector_compile(&cooked, expression, DLT_LINUX_SLL2, UINT32_MAX, false))
		die("filter \"%s\": %s", expression, ethernet.error);
	selector_free(&ethernet);
	selector_free(&cooked);
}

static bool is_earlier(const struct file *a, const struct file *b)
{
	return a->record.time != b->record.time ? a->record.time < b->record.time : a < b;
}

static void sift_down(struct input *input, size_t at)
{
	struct file **heap = input->heap;

	for (size_t child; (child = 2 * at + 1) < input->heap_count; at = child) {
		struct file *parent = heap[at];

		child += child + 1 < input->heap_count && is_earlier(heap[child + 1], heap[child]);
		if (!is_earlier(heap[child], parent))
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

struct input *input_from_files(char *const *paths, size_t count, const char *filter)
{
	struct input *input = g_malloc0_n(1, sizeof(*input));

	input->filter = filter && *filter ? filter : NULL;
	if (input->filter)
		check_filter(filter);
	input->files = g_malloc0_n(count, sizeof(struct file));
	input->heap = g_malloc0_n(count, sizeof(struct file *));
	for (size_t i = 0; i < count; i++) {
		const bool piped = !strcmp(paths[i], "-");
		const int fd = piped ? dup(STDIN_FILENO) : open(paths[i], O_RDONLY | O_CLOEXEC);
		struct file *file = input->heap[i] = &input->files[i];

		file->name = piped ? "standard input" : paths[i];
		if (fd < 0)
			die("%s: %s%s", file->name, strerror(errno),
			    errno == EMFILE ? "; raise ulimit -n" : "");
		if (!reader_open(&file->reader, fd))
			die("%s %s", file->name, file->reader.error);
	}
	input->file_count = input->heap_count = input->unread = count;
	return input;
}

/* At the start, this builds the heap from its last file back. Later only its top is unread. */
static enum read_result next_from_files(struct input *input, struct record *record)
{
	while (input->unread) {
		struct file *file = input->heap[input->unread - 1];
		/* A file that is alone needs no merging. */
		struct record *next = input->heap_count == 1 ? record : &file->record;
		const enum read_result result = reader_next(&file->reader, next);

		if (result == READ_PACKET && input->filter && !passes(input, next))
			continue;
		if (result == READ_IDLE || (result == READ_PACKET && next == record))
			return result;
		input->failed |= result == READ_FAILED;
		if (result != READ_PACKET)
			input->heap[input->unread - 1] = input->heap[--input->heap_count];
		sift_down(input, --input->unread);
	}
	if (!input->heap_count)
		return input->failed ? READ_FAILED : READ_END;
	*record = input->heap[0]->record;
	input->unread = 1;
	return READ_PACKET;
}

struct input *input_from_port(const struct live_request *request, uint64_t duration_ns)
{
	struct input *input = g_malloc0_n(1, sizeof(*input));

	live_open(&input->live, request);
	input->began = now_ns(CLOCK_MONOTONIC);
	input->duration = duration_ns;
	return input;
}

static void mind_the_end(struct input *input)
{
	const uint64_t limit = input->duration ? input->duration : UINT64_MAX;
	const uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - input->began;

	if (!input->ending && (live_interrupted || elapsed >= limit)) {
		input->ending = true;
		input->began += elapsed;
		input->stop_at = now_ns(CLOCK_REALTIME) + LINGER_NS;
		input->reads = 0;
	}
	if (input->idled && input->ending)
		usleep(1000);
	else if (input->idled)
		live_wait(&input->live, MIN(limit - elapsed, IDLE_NS));
}

/*
 * After the end has come, what was already captured is still read: until the ring is empty, or
 * under a flood, until a packet is from after the end. A host's time stamp says nothing of that,
 * so at least a whole ring is read.
 */
static enum read_result next_from_port(struct input *input, struct record *record)
{
	const struct live *live = &input->live;
	const struct sniffer_packet *packet;

again:
	if (unlikely(input->over))
		return READ_END;
	if (unlikely(++input->reads % PACKETS_A_CLOCK_READ == 0 || input->idled ||
		     live_interrupted))
		mind_the_end(input);
	input->idled = false;
	if (live->batch->next == live->batch->end &&
	    engine()->borrow(live->sniffer, &input->failure))
		return READ_FAILED;
	if (live->batch->next == live->batch->end) {
		input->idled =
			!engine()->pending(live->sniffer) && !engine()->wait(live->sniffer, 0);
		return input->idled && input->ending &&
				       now_ns(CLOCK_MONOTONIC) - input->began > LINGER_NS
			       ? READ_END
			       : READ_IDLE;
	}
	packet = live->batch->next++;
	/* This packet is still handed out, so that none goes uncounted. */
	input->over = input->ending && input->reads > LARGEST_RING && packet->time > input->stop_at;
	*record = (struct record){ { packet->data, packet->caplen, packet->len },
				   packet->time,
				   live->link };
	if (live->selector.filter && !selector_takes(&live->selector, record->bytes))
		goto again;
	record->bytes.captured = MIN(record->bytes.captured, live->snaplen);
	return READ_PACKET;
}

enum read_result input_next(struct input *input, struct record *record)
{
	return input->files ? next_from_files(input, record) : next_from_port(input, record);
}

void input_explain(const struct input *input)
{
	if (!input->files)
		complain("%s", input->failure.text);
	for (size_t i = 0; input->files && i < input->file_count; i++)
		if (input->files[i].reader.error[0])
			complain("%s %s", input->files[i].name, input->files[i].reader.error);
	for (size_t i = 0; i < input->filter_count; i++)
		if (input->filters[i].selector.error[0])
			complain("the %s packets were left out, because the filter cannot apply to "
				 "them: %s",
				 pcap_datalink_val_to_description_or_dlt(input->filters[i].link),
				 input->filters[i].selector.error);
}

double input_progress(const struct input *input)
{
	uint64_t done = 0, size = 0;

	if (input->duration)
		return (double)(now_ns(CLOCK_MONOTONIC) - input->began) / (double)input->duration;
	for (size_t i = 0; i < input->file_count; i++) {
		if (input->files[i].reader.stream.is_pipe)
			return -1;
		done += input->files[i].reader.stream.offset;
		size += input->files[i].reader.stream.size;
	}
	return size ? (double)done / (double)size : -1;
}

const struct live *input_live(const struct input *input)
{
	return &input->live;
}

struct provenance input_provenance(const struct input *input)
{
	struct provenance total = { 0 };

	if (!input->files)
		return live_provenance(&input->live);
	for (size_t i = 0; i < input->file_count; i++) {
		const struct provenance part = reader_provenance(&input->files[i].reader);

		provenance_add(&total, &part, !i);
	}
	total.unfiltered &= !input->filter;
	return total;
}

bool input_close(struct input *input)
{
	const bool closed = input->files || live_close(&input->live);

	for (size_t i = 0; i < input->file_count; i++)
		reader_close(&input->files[i].reader);
	for (size_t i = 0; i < input->filter_count; i++)
		selector_free(&input->filters[i].selector);
	g_free(input->filters);
	g_free(input->files);
	g_free(input->heap);
	g_free(input);
	return closed;
}
