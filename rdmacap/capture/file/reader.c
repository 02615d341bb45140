// SPDX-License-Identifier: BSD-3-Clause
/* Recognising a capture file, and classic pcap. */
#include "capture/file/reader.h"

#include <pcap/pcap.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "capture/file/format.h"
#include "common/say.h"

static enum read_result classic_next(struct reader *reader, struct record *record)
{
	const struct pcap_record *header =
		(const void *)stream_peek(&reader->stream, reader->record_header);
	const struct file_interface *interface = reader->interfaces;
	uint32_t captured;

	if (!header)
		return reader_stopped(reader);
	captured = reader_32(reader, header->captured);
	if (captured > STREAM_MAX_RECORD)
		return reader_fail(reader, "is damaged: packet %ju claims %u bytes; try pcapfix",
				   (uintmax_t)reader->packets + 1, captured);
	header = (const void *)stream_peek(&reader->stream, reader->record_header + captured);
	if (!header)
		return reader_stopped(reader);
	record->bytes = (struct span){ reader->stream.next + reader->record_header, captured,
				       reader_32(reader, header->length) };
	record->time = reader_32(reader, header->seconds) * NS_PER_S +
		       reader_32(reader, header->fraction) *
			       (interface->ticks_a_second == NS_PER_S ? 1 : NS_PER_US);
	record->link = interface->link;
	reader->stream.next += reader->record_header + captured;
	return READ_PACKET;
}

static bool open_classic(struct reader *reader, uint32_t magic)
{
	const struct pcap_head *head = (const void *)stream_peek(&reader->stream, sizeof(*head));
	struct file_interface *interface;

	if (!head)
		return reader_stopped(reader) != READ_FAILED;
	interface = reader_add_interface(reader, reader_32(reader, head->link) & UINT16_MAX,
					 reader_32(reader, head->snaplen));
	if (magic == PCAP_NANO)
		interface->ticks_a_second = NS_PER_S;
	reader->record_header = sizeof(struct pcap_record) + (magic == PCAP_PATCHED ? 8 : 0);
	reader->stream.next += sizeof(*head);
	reader->next = classic_next;
	return true;
}

static void explain_stranger(struct reader *reader)
{
	static const struct {
		const char *magic;
		const char *program;
	} packers[] = {
		{ "\x28\xb5\x2f\xfd", "zstdcat" }, { "\x04\x22\x4d\x18", "lz4cat" },
		{ "\xfd\x37zX", "xzcat" },	   { "BZh", "bzcat" },
		{ "PK\3\4", "unzip -p" },
	};
	const struct stream *stream = &reader->stream;

	if (stream->error)
		reader_fail(reader, "cannot be read: %s", stream->error);
	else if (!stream_held(stream))
		reader_fail(reader, "is empty, so it is not a capture file");
	else
		reader_fail(reader, "is not a capture file (pcap or pcapng, gzipped or not); if "
				    "Wireshark opens it, convert it with editcap");
	for (size_t i = 0; i < ARRAY_SIZE(packers) && stream_held(stream) >= 4; i++)
		if (!memcmp(stream->next, packers[i].magic, strlen(packers[i].magic)))
			reader_fail(reader, "is compressed, and not by gzip; pipe it in through %s",
				    packers[i].program);
}

bool reader_open(struct reader *reader, int fd)
{
	uint32_t first = 0;

	*reader = (struct reader){ .next = pcapng_next };
	stream_open(&reader->stream, fd);
	if (stream_peek(&reader->stream, sizeof(first)))
		memcpy(&first, reader->stream.next, sizeof(first));
	if (first == BLOCK_SECTION)
		return true;
	for (int swapped = 0; swapped < 2; swapped++) {
		const uint32_t magic = swapped ? __builtin_bswap32(first) : first;

		reader->swapped = swapped;
		if (magic == PCAP_MICRO || magic == PCAP_NANO || magic == PCAP_PATCHED)
			return open_classic(reader, magic);
	}
	explain_stranger(reader);
	return false;
}

void reader_close(struct reader *reader)
{
	stream_close(&reader->stream);
	g_free(reader->interfaces);
}

enum read_result reader_next(struct reader *reader, struct record *record)
{
	const struct erf_header *erf;
	enum read_result result;

	/* Once the buffer is nearly empty, a pipe may keep the next packet waiting. */
	reader->idled =
		reader->stream.is_pipe && !reader->idled && stream_held(&reader->stream) < 16 * KIB;
	if (reader->idled)
		return READ_IDLE;
	result = reader->next(reader, record);
	if (result != READ_PACKET)
		return result;
	reader->packets++;
	/* As in Wireshark, an ERF record's own time counts. */
	erf = (const void *)record->bytes.data;
	if (record->link == DLT_ERF && record->bytes.captured >= sizeof(*erf) && erf->time)
		record->time = erf_time_ns(erf);
	return result;
}

static void add_known(struct known *total, struct known part, bool first, bool again)
{
	total->known = part.known && (first || total->known);
	total->value = again ? MAX(total->value, part.value) : total->value + part.value;
}

void provenance_add(struct provenance *total, const struct provenance *part, bool first)
{
	const size_t used = strlen(total->ports);
	/* Rotated parts that count from the same moment count the same losses. */
	const bool again = part->since && part->since == total->since;

	total->since = first || again ? part->since : 0;
	add_known(&total->dropped, part->dropped, first, again);
	add_known(&total->port_dropped, part->port_dropped, first, again);
	add_known(&total->link_changes, part->link_changes, first, again);
	total->certainty = MAX(total->certainty, part->certainty);
	total->unfiltered = part->unfiltered && (first || total->unfiltered);
	if (!strstr(total->ports, part->ports))
		snprintf(total->ports + used, sizeof(total->ports) - used, "%s%s", used ? ", " : "",
			 part->ports);
}

struct provenance reader_provenance(const struct reader *reader)
{
	struct provenance total = { 0 };

	for (uint32_t i = 0; i < reader->interface_count; i++)
		provenance_add(&total, &reader->interfaces[i].provenance, !i);
	return total;
}
