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
/* A file may be opened only to see when it begins. */
#define FIRST_READ (16 * KIB)

static size_t read_some(struct stream *stream, uint8_t *into, size_t room)
{
	const ssize_t length =
		read(stream->fd, into, stream->offset ? room : MIN(room, FIRST_READ));

	if (length < 0)
		stream->error = strerror(errno);
	stream->offset += (size_t)MAX(length, 0);
	return (size_t)MAX(length, 0);
}

static size_t fetch_packed(void *user, const void **bytes)
{
	struct stream *stream = user;
	const size_t held = stream->packed_held;

	*bytes = stream->packed;
	stream->packed_held = 0;
	return held ?: read_some(stream, stream->packed, stream->packed_capacity);
}

bool stream_fill(struct stream *stream, size_t size)
{
	const size_t held = stream_held(stream);

	if (stream->pinned)
		return false;
	memmove(stream->buffer, stream->next, held);
	if (size > stream->capacity) {
		stream->capacity = size;
		stream->buffer = g_realloc(stream->buffer, size);
	}
	stream->next = stream->buffer;
	stream->end = stream->buffer + held;
	for (size_t got = 1; got && stream_held(stream) < size; stream->end += got) {
		const size_t room = stream->capacity - stream_held(stream);

		got = stream->unpacker
			      ? unpacker_read(stream->unpacker, stream->end, room, &stream->error)
			      : read_some(stream, stream->end, room);
	}
	return stream_held(stream) >= size;
}

void stream_open(struct stream *stream, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	*stream = (struct stream){ .fd = fd,
				   .is_pipe = !S_ISREG(status.st_mode),
				   .size = (uint64_t)status.st_size };
	/* Thousands of small files may be open at once. */
	stream->capacity = stream->is_pipe ? CHUNK : MIN(MAX(stream->size, FIRST_READ), CHUNK);
	stream->next = stream->end = stream->buffer = g_malloc(stream->capacity);
}

void stream_unpack(struct stream *stream)
{
	stream->packed_capacity = stream->capacity;
	stream->capacity = CHUNK;
	stream->packed = stream->buffer;
	stream->packed_held = stream_held(stream);
	stream->next = stream->end = stream->buffer = g_malloc(CHUNK);
	stream->unpacker =
		unpacker_open(!memcmp(stream->packed, "\x1f\x8b", 2), fetch_packed, stream);
}

void stream_close(struct stream *stream)
{
	if (stream->unpacker)
		unpacker_close(stream->unpacker);
	g_free(stream->packed);
	g_free(stream->buffer);
	close(stream->fd);
}
