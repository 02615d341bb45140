// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/file/compression.h"
#include "common/say.h"

/* Only the writer takes it, and its default is harmless. */
#define BREAK_OFF SIGURG

static void do_nothing(int number)
{
	(void)number;
}

static void mask_break_off(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, BREAK_OFF);
	pthread_sigmask(how, &set, NULL);
}

void writer_prepare(struct writer *writer, const struct recording *recording)
{
	g_autoptr(GByteArray) head = encode_head(&writer->head, 1);
	struct stat status;

	writer->head_size = head->len;
	writer->compression = recording->literal_path ? NULL : compression_suffix(recording->path);
	writer->fd = files_first(&writer->files, recording);
	writer->seekable = !fstat(writer->fd, &status) && S_ISREG(status.st_mode) &&
			   strcmp(recording->path, "-") != 0;
	sigaction(BREAK_OFF, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	mask_break_off(SIG_BLOCK);
}

void writer_give_up(struct writer *writer)
{
	writer->given_up = true;
	kill(getpid(), BREAK_OFF);
}

/* Advances `offset`, which is in the file. */
static int write_bytes(struct writer *writer, const uint8_t *bytes, size_t size, bool direct,
		       uint64_t *offset)
{
	while (size) {
		ssize_t done;

		if (writer->given_up)
			return ECANCELED;
		direct &= writer->direct;
		if (writer->seekable && fcntl(writer->fd, F_SETFL, direct ? O_DIRECT : 0))
			writer->direct = false;
		done = writer->seekable ? pwrite(writer->fd, bytes, size, (off_t)*offset)
					: write(writer->fd, bytes, size);
		if (done < 0 && errno == EINVAL && direct)
			writer->direct = false;
		else if (done < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ writer->fd, POLLOUT, 0 }, 1, -1);
		else if (done < 0 && errno != EINTR)
			return errno;
		done = MAX(done, 0);
		bytes += done;
		size -= (size_t)done;
		*offset += (size_t)done;
	}
	return 0;
}

static int write_packed(struct writer *writer, const struct iovec *pieces, size_t count, bool last)
{
	const GByteArray *ready = packer_add(writer->packer, pieces, count, last);
	const int error = write_bytes(writer, ready->data, ready->len, false, &writer->packed);

	for (size_t i = 0; i < count && !error; i++)
		writer->written += pieces[i].iov_len;
	return error;
}

/* Advances `written`. */
static int write_pieces(struct writer *writer, const struct iovec *pieces, size_t count,
			bool direct)
{
	uint64_t offset = writer->written - writer->origin;
	int error = 0;

	if (writer->packer)
		return write_packed(writer, pieces, count, false);
	for (size_t i = 0; i < count && !error; i++)
		error = write_bytes(writer, pieces[i].iov_base, pieces[i].iov_len, direct, &offset);
	writer->written = writer->origin + offset;
	return error;
}

static int write_until(struct writer *writer, uint64_t end, bool direct)
{
	const struct spool *spool = writer->spool;
	const uint64_t size = end - writer->written;
	const uint64_t before_wrap = MIN(size, spool->size - writer->written % spool->size);
	const struct iovec pieces[] = { { spool_at(spool, writer->written), before_wrap },
					{ spool->memory, size - before_wrap } };

	return size ? write_pieces(writer, pieces, ARRAY_SIZE(pieces), direct) : 0;
}

/* Each of a flight recorder's events is a whole recording, and no part of another. */
static GByteArray *make_head(struct writer *writer)
{
	g_autofree char *event = g_uuid_string_random();
	struct file_head head = writer->head;

	if (!recording_is_flight(writer->files.recording))
		return encode_head(&head, ++writer->parts);
	head.recording = event;
	return encode_head(&head, 1);
}

/* The head goes into the room that the capture thread left before the file's first packet. */
static int start_file(struct writer *writer, const struct segment *first)
{
	g_autoptr(GByteArray) head = make_head(writer);

	writer->origin = writer->written = first->start - writer->head_size;
	for (size_t i = 0; i < writer->head_size; i++)
		*spool_at(writer->spool, writer->origin + i) = head->data[i];
	writer->whole = first->start;
	writer->since = first->since;
	writer->discarded = first->follows_gap;
	writer->packed = 0;
	writer->packer = writer->compression ? packer_open(writer->compression) : NULL;
	writer->file_packets = 0;
	writer->direct =
		writer->seekable && !writer->compression && writer->origin % SPOOL_BLOCK == 0;
	writer->started = true;
	if (writer->fd < 0)
		writer->fd = files_next(&writer->files);
	return writer->fd < 0 ? errno : 0;
}

static void count_as_written(struct writer *writer, uint64_t end, uint64_t packets)
{
	writer->whole = end;
	writer->unwritten -= packets;
	writer->file_packets += packets;
	writer->packets += packets;
}

static struct counter_set share_counters(const struct writer *writer, uint32_t point,
					 const struct segment *last)
{
	const uint32_t port = sampler_port_named(
		writer->sampler, points_at(writer->head.points, point)->origin.port);

	if (port == NO_SAMPLED_PORT)
		return (struct counter_set){ 0 };
	return sampler_share(writer->sampler, port, writer->discarded ? writer->since : 0,
			     last->ends == ENDS_RECORDING ? UINT64_MAX : last->until);
}

static GByteArray *make_tail(struct writer *writer, const struct segment *last)
{
	const uint32_t ports = writer->head.points->all->len;
	const bool is_event = recording_is_flight(writer->files.recording);
	g_autofree struct ending *endings = g_new(struct ending, ports);
	g_autofree struct counter_set *counters = g_new(struct counter_set, ports);
	GByteArray *tail;

	/* A rotated part can leave its last moments to the next part, and an event cannot. */
	if (is_event && writer->sampler)
		sampler_refresh(writer->sampler);
	for (uint32_t i = 0; i < ports; i++) {
		endings[i] = (struct ending){ { writer->file_packets, true },
					      writer->since,
					      last->until,
					      .lacks = writer->discarded ? LACK_DISCARDED : 0,
					      .last = is_event || last->ends == ENDS_RECORDING };
		losses_assign(writer->losses, i, &endings[i]);
		counters[i] = share_counters(writer, i, last);
	}
	tail = encode_tail(&writer->head, endings, counters);
	for (uint32_t i = 0; i < ports; i++)
		counter_set_clear(&counters[i]);
	return tail;
}

static int end_file(struct writer *writer, const struct segment *last)
{
	g_autoptr(GByteArray) tail = make_tail(writer, last);
	int error = write_pieces(writer, &(struct iovec){ tail->data, tail->len }, 1, false);

	if (!error && writer->packer)
		error = write_packed(writer, NULL, 0, true);
	if (error)
		return error;
	/* A network file system may report a full disk only now. */
	error = close(writer->fd) ? errno : 0;
	writer->fd = -1;
	writer->started = false;
	g_clear_pointer(&writer->packer, packer_free);
	return error;
}

static int write_segment(struct writer *writer, const struct segment *segment)
{
	const uint64_t blocks_end = segment->end - segment->end % SPOOL_BLOCK;
	int error = writer->started ? 0 : start_file(writer, segment);

	writer->unwritten += segment->packets;
	/* A partial block is written again as part of a whole one. */
	if (!error && writer->direct && blocks_end > writer->written) {
		writer->written -= writer->written % SPOOL_BLOCK;
		error = write_until(writer, blocks_end, true);
	}
	if (!error && (!writer->direct || segment->ends || spool_is_empty(writer->spool)))
		error = write_until(writer, segment->end, false);
	if (error)
		return error;
	if (writer->written == segment->end)
		count_as_written(writer, segment->end, writer->unwritten);
	else if (writer->written >= segment->start)
		count_as_written(writer, segment->start, writer->unwritten - segment->packets);
	spool_release(writer->spool,
		      MIN(writer->whole, writer->written) / SPOOL_BLOCK * SPOOL_BLOCK);
	return segment->ends ? end_file(writer, segment) : 0;
}

/* After a failed write, keeps each packet that got there whole. */
static void cut_back(struct writer *writer)
{
	const enum file_format format = writer->files.recording->format;

	while (writer->unwritten) {
		const uint64_t end = writer->whole +
				     packet_size_at(format, spool_at(writer->spool, writer->whole));

		if (end > writer->written)
			break;
		count_as_written(writer, end, 1);
	}
	if (writer->packer) {
		complain("%s is compressed, so the newest packets that count as captured may be "
			 "missing too",
			 writer->files.name);
		g_clear_pointer(&writer->packer, packer_free);
	} else if (writer->fd >= 0 && writer->seekable && writer->written > writer->whole &&
		   ftruncate(writer->fd, (off_t)(writer->whole - writer->origin))) {
		complain("%s may end in the middle of a packet: %s", writer->files.name,
			 strerror(errno));
	}
}

void *writer_run(void *argument)
{
	struct writer *writer = argument;
	struct segment segment;

	mask_break_off(SIG_UNBLOCK);
	while (!writer->error && spool_take(writer->spool, &segment)) {
		writer->busy_since = now_ns(CLOCK_MONOTONIC);
		writer->error = write_segment(writer, &segment);
		writer->busy_since = 0;
	}
	if (!writer->error)
		return NULL;
	cut_back(writer);
	spool_abandon(writer->spool);
	return NULL;
}
