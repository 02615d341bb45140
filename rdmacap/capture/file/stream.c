// SPDX-License-Identifier: BSD-3-Clause
#include "capture/file/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/say.h"

/* Small enough that the packets are still in the cache when they are decoded. */
#define CHUNK (256 * KIB)
#define GZIP_WINDOW (16 + MAX_WBITS)

static size_t read_some(struct stream *stream, uint8_t *into, size_t room)
{
	const ssize_t length = read(stream->fd, into, room);

	if (length < 0)
		stream->error = strerror(errno);
	stream->offset += (size_t)MAX(length, 0);
	return (size_t)MAX(length, 0);
}

static size_t inflate_some(struct stream *stream, size_t room)
{
	z_stream *zlib = &stream->zlib;

	zlib->next_out = stream->end;
	zlib->avail_out = (uInt)room;
	while (zlib->avail_out == room && !stream->error) {
		const bool starved = !zlib->avail_in;
		const int result = inflate(zlib, Z_NO_FLUSH);

		stream->inside_member |= !starved;
		if (result == Z_STREAM_END) {
			stream->inside_member = false;
			inflateReset(zlib);
		} else if (result == Z_BUF_ERROR) {
			zlib->next_in = stream->packed;
			zlib->avail_in = (uInt)read_some(stream, stream->packed, CHUNK);
			if (!zlib->avail_in && !stream->inside_member)
				break;
			if (!zlib->avail_in && !stream->error)
				stream->error = "its gzip data is cut off";
		} else if (result != Z_OK) {
			stream->error = "its gzip data is damaged";
		}
	}
	return room - zlib->avail_out;
}

bool stream_fill(struct stream *stream, size_t size)
{
	const size_t held = stream_held(stream);

	memmove(stream->buffer, stream->next, held);
	if (size > stream->capacity) {
		stream->capacity = size;
		stream->buffer = g_realloc(stream->buffer, size);
	}
	stream->next = stream->buffer;
	stream->end = stream->buffer + held;
	for (size_t got = 1; got && stream_held(stream) < size; stream->end += got) {
		const size_t room = stream->capacity - stream_held(stream);

		got = stream->gzipped ? inflate_some(stream, room)
				      : read_some(stream, stream->end, room);
	}
	return stream_held(stream) >= size;
}

void stream_open(struct stream *stream, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	*stream = (struct stream){
		.fd = fd,
		.is_pipe = !S_ISREG(status.st_mode),
		.size = (uint64_t)status.st_size,
		.buffer = g_malloc(CHUNK),
		.capacity = CHUNK,
	};
	stream->next = stream->end = stream->buffer;
	if (!stream_peek(stream, 2) || memcmp(stream->next, "\x1f\x8b", 2) != 0)
		return;
	stream->gzipped = true;
	stream->zlib.next_in = stream->packed = stream->buffer;
	stream->zlib.avail_in = (uInt)stream_held(stream);
	stream->next = stream->end = stream->buffer = g_malloc(CHUNK);
	if (inflateInit2(&stream->zlib, GZIP_WINDOW) != Z_OK)
		die_for_memory();
}

void stream_close(struct stream *stream)
{
	if (stream->gzipped)
		inflateEnd(&stream->zlib);
	g_free(stream->packed);
	g_free(stream->buffer);
	close(stream->fd);
}
