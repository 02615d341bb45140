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

/* A file is one frame, since Wireshark 4.0 misreads a second. */
struct packer;

struct packer *packer_open(const char *suffix);
void packer_free(struct packer *packer);

/* What is ready to be written, until the next call. Some is held back until the last. */
const GByteArray *packer_add(struct packer *packer, const struct iovec *pieces, size_t count,
			     bool last);

#endif
