/* SPDX-License-Identifier: BSD-3-Clause */
/* Compressed files. */
#ifndef FILE_COMPRESSION_H
#define FILE_COMPRESSION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Gives the file's next bytes, or 0 at its end. */
typedef size_t fetch_function(void *user, const void **bytes);

struct unpacker;

/* What is not compressed comes out as it went in. */
struct unpacker *unpacker_open(bool gzip, fetch_function *fetch, void *user);
void unpacker_close(struct unpacker *unpacker);

/* Returns 0 at the end, and after a failure, for which it sets `error`. */
size_t unpacker_read(struct unpacker *unpacker, uint8_t *into, size_t room, const char **error);

/* The ending of a file's name, if it asks for compression; or NULL. */
const char *compression_suffix(const char *name);

/* One frame. A file may hold many, so each can be read as soon as it is written. */
GByteArray *compress_frame(const char *suffix, const struct iovec *pieces, size_t count);

#endif
