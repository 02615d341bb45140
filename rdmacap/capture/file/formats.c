// SPDX-License-Identifier: BSD-3-Clause
/* What the formats' readers share. */
#include <pcap/pcap.h>
#include <stdarg.h>

#include "capture/file/reader.h"
#include "common/say.h"

#define LINKTYPE_RAW 101

enum read_result reader_fail(struct reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reader->error, sizeof(reader->error), format, arguments);
	va_end(arguments);
	return READ_FAILED;
}

enum read_result reader_stopped(struct reader *reader)
{
	if (reader->stream.error)
		return reader_fail(reader, "cannot be read after %ju packets: %s",
				   (uintmax_t)reader->packets, reader->stream.error);
	if (!stream_held(&reader->stream))
		return READ_END;
	return reader_fail(reader,
			   "is cut off after %ju whole packets; it may still be being written, or "
			   "its copy was truncated",
			   (uintmax_t)reader->packets);
}

struct file_interface *reader_add_interface(struct reader *reader, uint32_t link, uint32_t snaplen)
{
	const uint32_t count = reader->interface_count++;

	if (!(count & (count - 1)))
		reader->interfaces = g_realloc_n(reader->interfaces, MAX(2 * count, 1),
						 sizeof(*reader->interfaces));
	reader->interfaces[count] = (struct file_interface){
		.link = link == LINKTYPE_RAW ? DLT_RAW : (int)link,
		.snaplen = snaplen,
		.ticks_a_second = NS_PER_S / NS_PER_US,
	};
	return &reader->interfaces[count];
}
