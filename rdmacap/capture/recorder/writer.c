// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/say.h"

static int open_next(struct writer *writer)
{
	struct stat status;

	writer->fd = files_next(&writer->files);
	if (writer->fd < 0 || fstat(writer->fd, &status))
		return errno;
	writer->seekable =
		S_ISREG(status.st_mode) && strcmp(writer->files.recording->path, "-") != 0;
	return 0;
}

void writer_prepare(struct writer *writer, const struct file_head *head)
{
	const int error = open_next(writer);

	if (error)
		die("cannot create %s: %s", writer->files.name, strerror(error));
	writer->head_size = encode_head(writer->head, head);
}

/* Advances `written`. */
static int write_bytes(struct writer *writer, const uint8_t *bytes, size_t size, bool direct)
{
	while (size) {
		ssize_t done;

		direct &= writer->direct;
		if (writer->seekable && fcntl(writer->fd, F_SETFL, direct ? O_DIRECT : 0))
			writer->direct = false;
		done = writer->seekable ? pwrite(writer->fd, bytes, size,
						 (off_t)(writer->written - writer->origin))
					: write(writer->fd, bytes, size);
		if (done < 0 && errno == EINVAL && direct)
			writer->direct = false;
		else if (done < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ writer->fd, POLLOUT, 0 }, 1, -1);
		else if (done < 0)
			return errno;
		done = MAX(done, 0);
		bytes += done;
		size -= (size_t)done;
		writer->written += (size_t)done;
	}
	return 0;
}

static int write_until(struct writer *writer, uint64_t end, bool direct)
{
	const struct spool *spool = writer->spool;
	int error = 0;

	while (!error && writer->written < end)
		error = write_bytes(
			writer, spool_at(spool, writer->written),
			MIN(end - writer->written, spool->size - writer->written % spool->size),
			direct);
	return error;
}

/* The head goes into the room that the capture thread left before the file's first packet. */
static int start_file(struct writer *writer, const struct segment *first)
{
	const int error = writer->fd < 0 ? open_next(writer) : 0;

	writer->origin = writer->written = first->start - writer->head_size;
	for (size_t i = 0; i < writer->head_size; i++)
		*spool_at(writer->spool, writer->origin + i) = writer->head[i];
	writer->whole = first->start;
	writer->after = first->after;
	writer->file_packets = 0;
	writer->direct = writer->seekable && writer->origin % SPOOL_BLOCK == 0;
	writer->started = true;
	return error;
}

static void count_as_written(struct writer *writer, uint64_t end, uint64_t packets)
{
	writer->whole = end;
	writer->unwritten -= packets;
	writer->file_packets += packets;
	writer->packets += packets;
}

static int end_file(struct writer *writer)
{
	struct file_tail tail = losses_since(writer->losses, writer->after);
	uint8_t bytes[512];
	int error;

	tail.packets = writer->file_packets;
	error = write_bytes(writer, bytes,
			    encode_tail(bytes, writer->files.recording->format, &tail), false);
	if (error)
		return error;
	/* A network file system may report a full disk only now. */
	error = close(writer->fd) ? errno : 0;
	writer->fd = -1;
	writer->started = false;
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
	if (!error && (!writer->direct || segment->closes || spool_is_empty(writer->spool)))
		error = write_until(writer, segment->end, false);
	if (error)
		return error;
	if (writer->written == segment->end)
		count_as_written(writer, segment->end, writer->unwritten);
	else if (writer->written >= segment->start)
		count_as_written(writer, segment->start, writer->unwritten - segment->packets);
	spool_release(writer->spool,
		      MIN(writer->whole, writer->written) / SPOOL_BLOCK * SPOOL_BLOCK);
	return segment->closes ? end_file(writer) : 0;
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
	if (writer->fd >= 0 && writer->seekable && writer->written > writer->whole &&
	    ftruncate(writer->fd, (off_t)(writer->whole - writer->origin)))
		complain("%s may end in the middle of a packet: %s", writer->files.name,
			 strerror(errno));
}

void *writer_run(void *argument)
{
	struct writer *writer = argument;
	struct segment segment;

	while (!writer->error && spool_take(writer->spool, &segment))
		writer->error = write_segment(writer, &segment);
	if (!writer->error)
		return NULL;
	cut_back(writer);
	spool_abandon(writer->spool);
	return NULL;
}
