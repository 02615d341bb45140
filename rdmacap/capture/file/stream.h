/* SPDX-License-Identifier: BSD-3-Clause */
/* A file's bytes, gzipped or not. Not gzread(), which holds back what a slow pipe has delivered. */
#ifndef FILE_STREAM_H
#define FILE_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <zlib.h>

#include "base/util.h"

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

	bool gzipped;
	bool inside_member;
	z_stream zlib;
	uint8_t *packed;
};

/* Takes over the descriptor. */
void stream_open(struct stream *stream, int fd);
void stream_close(struct stream *stream);

bool stream_fill(struct stream *stream, size_t size);

static inline size_t stream_held(const struct stream *stream)
{
	return (size_t)(stream->end - stream->next);
}

/* The next bytes, valid until the next peek. NULL at the end of the file, or with `error` set. */
static inline const uint8_t *stream_peek(struct stream *stream, size_t size)
{
	return likely(stream_held(stream) >= size) || stream_fill(stream, size) ? stream->next
										: NULL;
}

#endif
