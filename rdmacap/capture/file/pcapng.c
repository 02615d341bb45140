// SPDX-License-Identifier: BSD-3-Clause
/* Reading pcapng's blocks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/file/format.h"
#include "capture/file/reader.h"

#define MAX_INTERFACES 65536U
#define FRAMING (sizeof(struct block) + sizeof(uint32_t))

/* What is left of a block's body. */
struct body {
	const uint8_t *data;
	uint32_t size;
};

static const void *take(struct body *body, uint32_t size)
{
	const uint8_t *data = body->data;
	const uint32_t padded = MIN(roundup(size, 4U), body->size);

	if (size > body->size)
		return NULL;
	*body = (struct body){ data + padded, body->size - padded };
	return data;
}

/* Returns the next option's code, or OPTION_END. */
static uint32_t next_option(const struct reader *reader, struct body *body, struct body *value)
{
	const struct block_option *option = take(body, sizeof(*option));

	if (!option)
		return OPTION_END;
	value->size = reader_16(reader, option->length);
	value->data = take(body, value->size);
	return value->data ? reader_16(reader, option->code) : OPTION_END;
}

static struct known count_of(const struct reader *reader, struct body value)
{
	uint64_t count;

	if (value.size != sizeof(count))
		return (struct known){ 0 };
	memcpy(&count, value.data, sizeof(count));
	count = reader->swapped ? __builtin_bswap64(count) : count;
	/* dumpcap writes all ones when libpcap gave it no statistics. */
	return count == UINT64_MAX ? (struct known){ 0 } : (struct known){ count, true };
}

static bool set_resolution(struct file_interface *interface, uint32_t code)
{
	const uint64_t base = code & RESOLUTION_BINARY ? 2 : 10;

	interface->ticks_a_second = 1;
	for (code &= ~RESOLUTION_BINARY; code; code--)
		if (__builtin_mul_overflow(interface->ticks_a_second, base,
					   &interface->ticks_a_second))
			return false;
	return true;
}

static bool read_interface(struct reader *reader, struct body body)
{
	const struct interface_body *fixed = take(&body, sizeof(*fixed));
	struct file_interface *interface;
	struct provenance *provenance;
	struct body value;
	bool filtered = false;

	if (!fixed || reader->interface_count == MAX_INTERFACES)
		return false;
	interface = reader_add_interface(reader, reader_16(reader, fixed->link),
					 reader_32(reader, fixed->snaplen));
	provenance = &interface->provenance;
	for (uint32_t code; (code = next_option(reader, &body, &value));)
		if (code == INTERFACE_NAME)
			snprintf(provenance->ports, sizeof(provenance->ports), "%.*s",
				 (int)value.size, value.data);
		else if (code == INTERFACE_FILTER)
			filtered = value.size > 1;
		else if (code == INTERFACE_TIME_OFFSET)
			interface->offset_seconds = (int64_t)count_of(reader, value).value;
		else if (code == INTERFACE_RESOLUTION && value.size &&
			 !set_resolution(interface, *value.data))
			return false;
	/* A writer that names the interface is one that would have named a filter. */
	provenance->unfiltered = provenance->ports[0] && !filtered;
	return true;
}

static struct file_interface *interface_of(const struct reader *reader, uint32_t index)
{
	return index < reader->interface_count - reader->section_start
		       ? &reader->interfaces[reader->section_start + index]
		       : NULL;
}

static void read_comment(struct provenance *provenance, struct body value)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*s", (int)value.size, value.data);
	if (!strncmp(text, LINK_CHANGES_COMMENT, strlen(LINK_CHANGES_COMMENT)))
		provenance->link_changes =
			(struct known){ strtoull(text + strlen(LINK_CHANGES_COMMENT), NULL, 10),
					true };
}

/* The counts run from the start of the capture, so the last block has them all. */
static bool read_statistics(struct reader *reader, struct body body)
{
	const struct statistics_body *fixed = take(&body, sizeof(*fixed));
	struct file_interface *interface =
		fixed ? interface_of(reader, reader_32(reader, fixed->interface)) : NULL;
	struct known ring = { 0 }, port = { 0 };
	struct body value;

	if (!interface)
		return false;
	for (uint32_t code; (code = next_option(reader, &body, &value));)
		if (code == STATISTICS_DROPPED)
			ring = count_of(reader, value);
		else if (code == STATISTICS_PORT_DROPPED)
			port = count_of(reader, value);
		else if (code == STATISTICS_START)
			interface->provenance.since = count_of(reader, value).value;
		else if (code == OPTION_COMMENT)
			read_comment(&interface->provenance, value);
	/* dumpcap writes the ring's drops as the port's, and leaves the port's out. */
	interface->provenance.dropped = ring.known ? ring : port;
	interface->provenance.port_dropped = ring.known ? port : (struct known){ 0 };
	return true;
}

static uint64_t time_of(const struct file_interface *interface, uint64_t ticks)
{
	const uint64_t rate = interface->ticks_a_second;
	const uint64_t ns = rate == NS_PER_S ? ticks
			    : rate == NS_PER_S / NS_PER_US
				    ? ticks * NS_PER_US
				    : (uint64_t)((uint128_t)ticks * NS_PER_S / rate);

	return ns + (uint64_t)interface->offset_seconds * NS_PER_S;
}

static bool read_packet(const struct reader *reader, uint32_t type, struct body body,
			struct record *record)
{
	const struct packet_body *fixed = take(&body, sizeof(*fixed));
	const struct file_interface *interface;

	if (!fixed)
		return false;
	interface = interface_of(reader, type == BLOCK_PACKET
						 ? reader_32(reader, fixed->interface)
						 : reader_16(reader, fixed->old_interface));
	record->bytes = (struct span){ body.data, reader_32(reader, fixed->captured),
				       reader_32(reader, fixed->length) };
	if (!interface || record->bytes.captured > body.size)
		return false;
	record->time = time_of(interface, (uint64_t)reader_32(reader, fixed->time_high) << 32 |
						  reader_32(reader, fixed->time_low));
	record->link = interface->link;
	return true;
}

static bool read_simple_packet(const struct reader *reader, struct body body, struct record *record)
{
	const struct file_interface *interface = interface_of(reader, 0);
	const void *field = take(&body, sizeof(uint32_t));
	uint32_t length;

	if (!interface || !field)
		return false;
	memcpy(&length, field, sizeof(length));
	length = reader_32(reader, length);
	if (interface->snaplen)
		body.size = MIN(body.size, interface->snaplen);
	*record = (struct record){ { body.data, MIN(length, body.size), length },
				   0,
				   interface->link };
	return true;
}

/* A section's byte order decides how its own length reads. */
static bool begin_section(struct reader *reader)
{
	const struct section_body *section =
		(const void *)(reader->stream.next + sizeof(struct block));

	reader->swapped = section->magic != SECTION_MAGIC;
	reader->section_start = reader->interface_count;
	return reader_32(reader, section->magic) == SECTION_MAGIC;
}

enum read_result pcapng_next(struct reader *reader, struct record *record)
{
	for (;;) {
		const struct block *block = (const void *)stream_peek(&reader->stream, FRAMING);
		uint32_t type, length;
		struct body body;

		if (!block)
			return reader_stopped(reader);
		if (block->type == BLOCK_SECTION && !begin_section(reader))
			break;
		type = reader_32(reader, block->type);
		length = reader_32(reader, block->length);
		if (length < FRAMING || length % 4 || length > STREAM_MAX_RECORD)
			break;
		block = (const void *)stream_peek(&reader->stream, length);
		if (!block)
			return reader_stopped(reader);
		body = (struct body){ (const void *)(block + 1), length - (uint32_t)FRAMING };
		if (memcmp(body.data + body.size, &block->length, sizeof(block->length)) != 0)
			break;
		reader->stream.next += length;
		if (type == BLOCK_PACKET || type == BLOCK_OLD_PACKET ||
		    type == BLOCK_SIMPLE_PACKET) {
			if (type == BLOCK_SIMPLE_PACKET ? read_simple_packet(reader, body, record)
							: read_packet(reader, type, body, record))
				return READ_PACKET;
			break;
		}
		if ((type == BLOCK_INTERFACE && !read_interface(reader, body)) ||
		    (type == BLOCK_STATISTICS && !read_statistics(reader, body)))
			break;
	}
	return reader_fail(reader,
			   "is damaged after %ju packets: a pcapng block is invalid; try pcapfix",
			   (uintmax_t)reader->packets);
}
