// SPDX-License-Identifier: BSD-3-Clause
#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "file/reader.h"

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
	struct bpf_program program; /* empty if the filter means nothing on this link */
	char error[PCAP_ERRBUF_SIZE];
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

	struct file *files;
	size_t file_count;
	struct file **heap; /* those with packets left, the earliest first */
	size_t heap_count;
	size_t unread; /* files from the top of the heap on whose next packet is not yet read */

	const char *filter;
	struct link_filter *filters;
	size_t filter_count;
};

static struct link_filter compile_for(int link, const char *expression)
{
	struct link_filter filter = { .link = link };
	pcap_t *dead = must(pcap_open_dead(link, MAX_SNAPLEN));

	if (pcap_compile(dead, &filter.program, expression, 1, PCAP_NETMASK_UNKNOWN))
		snprintf(filter.error, sizeof(filter.error), "%s", pcap_geterr(dead));
	pcap_close(dead);
	return filter;
}

static bool passes(struct input *input, const struct record *record)
{
	const struct pcap_pkthdr header = { .caplen = record->bytes.captured,
					    .len = record->bytes.length };
	size_t i = 0;

	while (i < input->filter_count && input->filters[i].link != record->link)
		i++;
	if (i == input->filter_count) {
		input->filters = must(reallocarray(input->filters, i + 1, sizeof(*input->filters)));
		input->filters[input->filter_count++] = compile_for(record->link, input->filter);
		input->failed |= !input->filters[i].program.bf_insns;
	}
	return input->filters[i].program.bf_insns &&
	       pcap_offline_filter(&input->filters[i].program, &header, record->bytes.data);
}

/* A filter that suits neither Ethernet nor InfiniBand is refused before anything is read. */
static void check_filter(const char *expression)
{
	struct link_filter ethernet = compile_for(DLT_EN10MB, expression);
	struct link_filter cooked = compile_for(DLT_LINUX_SLL2, expression);

	if (!ethernet.program.bf_insns && !cooked.program.bf_insns)
		die("filter \"%s\": %s", expression, ethernet.error);
	pcap_freecode(&ethernet.program);
	pcap_freecode(&cooked.program);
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
	struct input *input = must(calloc(1, sizeof(*input)));

	input->filter = filter && *filter ? filter : NULL;
	if (input->filter)
		check_filter(filter);
	input->files = must(calloc(count, sizeof(struct file)));
	input->heap = must(calloc(count, sizeof(struct file *)));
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
	struct input *input = must(calloc(1, sizeof(*input)));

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
	struct pcap_pkthdr *header;
	const u_char *data;
	int result;

	if (unlikely(input->over))
		return READ_END;
	if (unlikely(++input->reads % PACKETS_A_CLOCK_READ == 0 || input->idled ||
		     live_interrupted))
		mind_the_end(input);
	result = pcap_next_ex(input->live.pcap, &header, &data);
	input->idled = !result;
	if (result < 0)
		return READ_FAILED;
	if (!result)
		return input->ending && now_ns(CLOCK_MONOTONIC) - input->began > LINGER_NS
			       ? READ_END
			       : READ_IDLE;
	/* This packet is still handed out, so that none goes uncounted. */
	input->over =
		input->ending && input->reads > LARGEST_RING && live_time(header) > input->stop_at;
	*record = (struct record){ { data, header->caplen, header->len },
				   live_time(header),
				   pcap_datalink(input->live.pcap) };
	return READ_PACKET;
}

enum read_result input_next(struct input *input, struct record *record)
{
	return input->files ? next_from_files(input, record) : next_from_port(input, record);
}

void input_explain(const struct input *input)
{
	if (!input->files)
		complain("%s", pcap_geterr(input->live.pcap));
	for (size_t i = 0; input->files && i < input->file_count; i++)
		if (input->files[i].reader.error[0])
			complain("%s %s", input->files[i].name, input->files[i].reader.error);
	for (size_t i = 0; i < input->filter_count; i++)
		if (input->filters[i].error[0])
			complain("the %s packets were left out, because the filter cannot apply to "
				 "them: %s",
				 pcap_datalink_val_to_description_or_dlt(input->filters[i].link),
				 input->filters[i].error);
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

void input_close(struct input *input)
{
	if (!input->files)
		live_close(&input->live);
	for (size_t i = 0; i < input->file_count; i++)
		reader_close(&input->files[i].reader);
	for (size_t i = 0; i < input->filter_count; i++)
		pcap_freecode(&input->filters[i].program);
	free(input->filters);
	free(input->files);
	free(input->heap);
	free(input);
}
