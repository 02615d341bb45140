/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading pcap and pcapng. libpcap's reader refuses a file whose interfaces differ. */
#ifndef FILE_READER_H
#define FILE_READER_H

#include "capture/file/stream.h"
#include "common/record.h"

struct file_interface {
	int link;
	uint32_t snaplen;
	uint64_t ticks_a_second;
	int64_t offset_seconds;
	struct provenance provenance;
};

struct reader {
	struct stream stream;
	enum read_result (*next)(struct reader *reader, struct record *record);
	bool swapped;
	bool idled;
	uint32_t record_header; /* classic pcap's size for it */
	uint64_t packets;

	/* Of every section so far. */
	struct file_interface *interfaces;
	uint32_t interface_count;
	uint32_t section_start;

	char error[256]; /* continues a sentence that starts with the file's name */
};

/* Takes over the descriptor. Even after a failure the reader needs closing. */
bool reader_open(struct reader *reader, int fd);
void reader_close(struct reader *reader);
enum read_result reader_next(struct reader *reader, struct record *record);

/* Adds what another capture, or another part of this one, says. */
void provenance_add(struct provenance *total, const struct provenance *part, bool first);

/* Complete once the file has been read to its end. */
struct provenance reader_provenance(const struct reader *reader);

/* For the formats' own code. */
enum read_result reader_fail(struct reader *reader, const char *format, ...) PRINTF_LIKE(2);
enum read_result reader_stopped(struct reader *reader);
struct file_interface *reader_add_interface(struct reader *reader, uint32_t link, uint32_t snaplen);
enum read_result pcapng_next(struct reader *reader, struct record *record);

static inline uint32_t reader_32(const struct reader *reader, uint32_t value)
{
	return reader->swapped ? __builtin_bswap32(value) : value;
}

static inline uint16_t reader_16(const struct reader *reader, uint16_t value)
{
	return reader->swapped ? __builtin_bswap16(value) : value;
}

#endif
