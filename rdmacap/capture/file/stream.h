/* SPDX-License-Identifier: BSD-3-Clause */
/* A file's bytes, compressed or not. */
#ifndef FILE_STREAM_H
#define FILE_STREAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"
#include "capture/file/compression.h"

#define STREAM_MAX_RECORD (16 * MIB)

struct stream {
	int fd;
	bool is_pipe;
	uint64_t size;	 /* of the file, if it has one */
	uint64_t offset; /* read from it so far */
	const char *error;

	uint8_t *buffer;
	size_t capacity;
	uint8_t *next;
	uint8_t *end;

	bool pinned; /* what has been peeked at is in use, so nothing more can be read */

	struct unpacker *unpacker; /* or NULL */
	uint8_t *packed;
	size_t packed_capacity;
	size_t packed_held;
};

/* Takes over the descriptor. */
void stream_open(struct stream *stream, int fd);
/* From here on, what is held and what follows is decompressed. Four bytes must be held. */
void stream_unpack(struct stream *stream);
void stream_close(struct stream *stream);

bool stream_fill(struct stream *stream, size_t size);

static inline size_t stream_held(const struct stream *stream)
{
	return (size_t)(stream->end - stream->next);
}

/* The next bytes, valid until the next peek. NULL at the end, after an error, or if pinned. */
static inline const uint8_t *stream_peek(struct stream *stream, size_t size)
{
	return likely(stream_held(stream) >= size) || stream_fill(stream, size) ? stream->next
										: NULL;
}

#endif
