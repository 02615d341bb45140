// SPDX-License-Identifier: BSD-3-Clause
/* Reading pcapng's blocks. */

#include <string.h>

#include "capture/file/format.h"
#include "capture/file/reader.h"
#include "capture/file/statement.h"

#define MAX_INTERFACES 1000000U /* in one stream, which may be many files in a pipe */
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

static char *text_of(struct body value)
{
	return g_strndup((const char *)value.data, value.size);
}

static bool starts_with(struct body value, const char *prefix)
{
	return value.size >= strlen(prefix) && !memcmp(value.data, prefix, strlen(prefix));
}

static bool read_section(struct reader *reader, struct body body)
{
	struct body value;

	reader_end_section(reader);
	if (!take(&body, sizeof(struct section_body)))
		return false;
	for (uint32_t code; (code = next_option(reader, &body, &value));)
		if (code == SECTION_APPLICATION)
			reader->ours = starts_with(value, APPLICATION);
		else if (code == OPTION_COMMENT && !reader->host &&
			 starts_with(value, HOST_COMMENT))
			reader->host = text_of(value);
	return true;
}

static struct file_interface *add_interface(struct reader *reader,
					    const struct interface_body *fixed, struct body options)
{
	g_autofree char *name = NULL, *comment = NULL;
	struct origin origin = { 0 };
	struct body value;

	for (uint32_t code; (code = next_option(reader, &options, &value));)
		if (code == INTERFACE_NAME && !name) {
			origin.port = name = text_of(value);
		} else if (code == INTERFACE_FILTER && value.size > 1) {
			origin.lacks |= LACK_FILTERED;
		} else if (code == OPTION_COMMENT && !origin.version) {
			g_free(comment);
			origin = (struct origin){ .port = origin.port, .lacks = origin.lacks };
			origin_parse(comment = text_of(value), &origin);
		}
	if (!origin.version && reader->ours) {
		origin.version = 1;
		origin.host = reader->host ? reader->host + strlen(HOST_COMMENT) : NULL;
		origin.lacks |= lacks_by_name(name);
	}
	return reader_add_interface(reader, reader_16(reader, fixed->link),
				    reader_32(reader, fixed->snaplen), origin);
}

static bool read_interface(struct reader *reader, struct body body)
{
	const struct interface_body *fixed = take(&body, sizeof(*fixed));
	struct file_interface *interface;
	struct body value;

	if (!fixed)
		return false;
	interface = add_interface(reader, fixed, body);
	for (uint32_t code; (code = next_option(reader, &body, &value));)
		if (code == INTERFACE_TIME_OFFSET)
			interface->offset_seconds = (int64_t)count_of(reader, value).value;
		else if (code == INTERFACE_RESOLUTION && value.size &&
			 !set_resolution(interface, *value.data))
			return false;
	return true;
}

static struct file_interface *interface_of(const struct reader *reader, uint32_t index)
{
	return index < reader->interface_count ? &reader->interfaces[index] : NULL;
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

static uint64_t time_in(const struct reader *reader, const struct file_interface *interface,
			struct body value)
{
	uint32_t halves[2] = { 0 };

	memcpy(halves, value.data, MIN(value.size, sizeof(halves)));
	return time_of(interface,
		       (uint64_t)reader_32(reader, halves[0]) << 32 | reader_32(reader, halves[1]));
}

/* Wireshark reads only the interface's count, so dumpcap and we put all drops there. */
static void share_drops(struct drops *drops, uint32_t version, struct known by_interface,
			struct known by_system)
{
	if (!by_system.known) {
		drops->ring = by_interface;
		drops->port.known = false;
		return;
	}
	drops->ring = by_system;
	if (version < RECORDING_VERSION)
		drops->port = by_interface;
	else if (by_interface.known && by_interface.value >= by_system.value)
		drops->port.value = by_interface.value - by_system.value;
	else
		drops->port.known = false;
}

/* The counts run from the start of the section, so the last block has them all. */
static bool read_statistics(struct reader *reader, struct body body)
{
	const struct statistics_body *fixed = take(&body, sizeof(*fixed));
	const struct file_interface *interface =
		fixed ? interface_of(reader, reader_32(reader, fixed->interface)) : NULL;
	struct known by_interface = { 0 }, by_system = { 0 };
	struct ending ending = { 0 };
	struct body value;

	if (!interface)
		return false;
	for (uint32_t code; (code = next_option(reader, &body, &value));)
		if (code == STATISTICS_SYSTEM_DROPPED) {
			by_system = count_of(reader, value);
		} else if (code == STATISTICS_INTERFACE_DROPPED) {
			by_interface = count_of(reader, value);
		} else if (code == STATISTICS_DELIVERED && interface->part->origin.version == 1) {
			ending.packets = count_of(reader, value);
		} else if (code == STATISTICS_START) {
			ending.since = time_in(reader, interface, value);
		} else if (code == STATISTICS_END) {
			ending.until = time_in(reader, interface, value);
		} else if (code == OPTION_COMMENT) {
			g_autofree char *comment = text_of(value);

			if (!counter_set_parse(comment, &interface->part->counters))
				ending_parse(comment, &ending);
		}
	share_drops(&ending.drops, interface->part->origin.version, by_interface, by_system);
	interface->part->ending = ending;
	return true;
}

static void keep_comment(const struct reader *reader, const struct file_interface *interface,
			 struct body value)
{
	struct comment *comment = g_malloc0(sizeof(*comment) + value.size + 1);

	*comment = (struct comment){ interface->point, reader->packets + reader->other_frames + 1 };
	memcpy(comment->text, value.data, value.size);
	g_ptr_array_add(reader->points->comments, comment);
}

static void read_comments(const struct reader *reader, const struct file_interface *interface,
			  uint64_t time, struct body options)
{
	struct body value;

	for (uint32_t code; (code = next_option(reader, &options, &value));) {
		const char *port = NULL;
		struct qp_owner *fact =
			code == OPTION_COMMENT
				? owner_parse((const char *)value.data, value.size, time, &port)
				: NULL;
		const struct part *part =
			port ? points_find(reader->points,
					   points_at(reader->points, interface->point)->origin.host,
					   port)
			     : interface->part;

		if (code == OPTION_COMMENT && !fact && reader->points->comments)
			keep_comment(reader, interface, value);
		if (fact && part) {
			fact->point = part->point;
			g_ptr_array_add(reader->points->news, fact);
		} else {
			g_free(fact);
		}
	}
}

static bool read_packet(struct reader *reader, uint32_t type, struct body body, struct batch *batch)
{
	struct record *record = &batch->records[batch->count];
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
	take(&body, record->bytes.captured);
	if (unlikely(body.size))
		read_comments(reader, interface, record->time, body);
	reader_add_record(reader, interface, batch);
	return true;
}

static bool read_simple_packet(struct reader *reader, struct body body, struct batch *batch)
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
	batch->records[batch->count] =
		(struct record){ .bytes = { body.data, MIN(length, body.size), length } };
	reader_add_record(reader, interface, batch);
	return true;
}

/* A section's byte order decides how its own length reads. */
static bool learn_byte_order(struct reader *reader)
{
	const struct section_body *section =
		(const void *)(reader->stream.next + sizeof(struct block));

	reader->swapped = section->magic != SECTION_MAGIC;

	return reader_32(reader, section->magic) == SECTION_MAGIC;
}

static bool read_block(struct reader *reader, uint32_t type, struct body body, struct batch *batch)
{
	if (likely(type == BLOCK_PACKET) || type == BLOCK_OLD_PACKET)
		return read_packet(reader, type, body, batch);
	switch (type) {
	case BLOCK_SIMPLE_PACKET:
		return read_simple_packet(reader, body, batch);
	case BLOCK_SECTION:
		return read_section(reader, body);
	case BLOCK_INTERFACE:
		return read_interface(reader, body);
	case BLOCK_STATISTICS:
		return read_statistics(reader, body);
	case BLOCK_JOURNAL:
	case BLOCK_CUSTOM:
	case BLOCK_CUSTOM_LOCAL:
		reader->other_frames++;
		return true;
	default:
		return true;
	}
}

enum read_result pcapng_fill(struct reader *reader, struct batch *batch)
{
	for (;;) {
		const struct block *block = (const void *)stream_peek(&reader->stream, FRAMING);
		uint32_t type, length;
		struct body body;

		if (!block)
			return reader_stopped(reader);
		if (block->type == BLOCK_SECTION && !learn_byte_order(reader))
			break;
		type = reader_32(reader, block->type);
		length = reader_32(reader, block->length);
		if (length < FRAMING || length % 4)
			break;
		if (unlikely(length > STREAM_MAX_RECORD))
			return reader_fail(reader,
					   "is damaged after %ju packets: a pcapng block claims %u "
					   "bytes, and may have 16 MiB; try pcapfix",
					   (uintmax_t)reader->packets, length);
		if (unlikely(type == BLOCK_INTERFACE) && reader->all_interfaces == MAX_INTERFACES)
			return reader_fail(reader,
					   "has more than %u interfaces; if it is many files "
					   "joined, give fewer at a time",
					   MAX_INTERFACES);
		block = (const void *)stream_peek(&reader->stream, length);
		if (!block)
			return reader_stopped(reader);
		body = (struct body){ (const void *)(block + 1), length - (uint32_t)FRAMING };
		if (memcmp(body.data + body.size, &block->length, sizeof(block->length)) != 0)
			break;
		reader->stream.next += length;
		if (!read_block(reader, type, body, batch))
			break;
		if (batch->count == BATCH_RECORDS)
			return READ_PACKET;
	}
	return reader_fail(reader,
			   "is damaged after %ju packets: a pcapng block is invalid; try pcapfix",
			   (uintmax_t)reader->packets);
}
