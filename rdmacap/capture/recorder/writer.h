/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that waits for the disk. It writes whole blocks straight from the spool, bypassing the
 * page cache where it can. When it has caught up it adds the last partial block, so that the file
 * ends with a whole packet.
 */
#ifndef DUMP_WRITER_H
#define DUMP_WRITER_H

#include "capture/recorder/files.h"
#include "capture/recorder/losses.h"
#include "capture/recorder/spool.h"

struct writer {
	struct spool *spool;
	struct losses *losses;
	struct sampler *sampler; /* or NULL */
	struct files files;
	struct file_head head;
	size_t head_size;
	const char *compression; /* as compression_suffix() */
	uint64_t parts;

	int fd;
	bool started;	       /* the file has been given its head */
	bool discarded;	       /* packets from just before its first were let go */
	bool seekable;	       /* it is a regular file of our own */
	bool direct;	       /* its file system may take direct I/O */
	uint64_t origin;       /* the position of its first byte */
	uint64_t since;	       /* the time from which it covers */
	struct packer *packer; /* or NULL */
	uint64_t packed;       /* bytes in it, if it is compressed */
	uint64_t written;
	uint64_t whole; /* the file has every packet before this position */
	uint64_t file_packets;
	uint64_t unwritten; /* packets from `whole` to the last segment's end */

	_Atomic uint64_t packets; /* in all files */
	int error;

	_Atomic uint64_t busy_since; /* with one segment, on the monotonic clock; or 0 */
	atomic_bool given_up;
};

/* Creates the first file, or ends the program. */
void writer_prepare(struct writer *writer, const struct recording *recording);
void *writer_run(void *argument);

/* From another thread: breaks off a write that is blocked, which ends the writer with ECANCELED. */
void writer_give_up(struct writer *writer);

#endif
