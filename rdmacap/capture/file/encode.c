// SPDX-License-Identifier: BSD-3-Clause
#include "capture/file/encode.h"

#include <sys/utsname.h>

#include "capture/file/links.h"
#include "capture/file/statement.h"
#include "common/say.h"

#define NANOSECONDS 9
#define LIBPCAP_FILTER "\0"   /* the byte that says what kind of filter follows */
#define MAX_FILTER_TEXT 8192U /* each interface repeats it */

static void put(GByteArray *out, const void *bytes, size_t size)
{
	g_byte_array_append(out, bytes, (guint)size);
}

static void put_option(GByteArray *out, uint16_t code, const void *value, size_t size)
{
	const struct block_option option = { code, (uint16_t)MIN(size, UINT16_MAX) };

	put(out, &option, sizeof(option));
	put(out, value, option.length);
	put(out, "\0\0\0", roundup(option.length, 4U) - option.length);
}

/* Takes the text over. */
static void put_text(GByteArray *out, uint16_t code, char *text)
{
	put_option(out, code, text, strlen(text));
	g_free(text);
}

static void put_count(GByteArray *out, uint16_t code, uint64_t count)
{
	put_option(out, code, &count, sizeof(count));
}

static void put_time(GByteArray *out, uint16_t code, uint64_t time)
{
	put_option(out, code, (uint32_t[]){ (uint32_t)(time >> 32), (uint32_t)time }, sizeof(time));
}

/* Returns where the block starts. */
static guint begin_block(GByteArray *out, enum block_type type, const void *body, size_t size)
{
	const guint start = out->len;

	put(out, &(struct block){ type, 0 }, sizeof(struct block));
	put(out, body, size);
	return start;
}

static void end_block(GByteArray *out, guint start)
{
	uint32_t length;

	put_option(out, OPTION_END, "", 0);
	length = out->len - start + (uint32_t)sizeof(length);
	((struct block *)(out->data + start))->length = length;
	put(out, &length, sizeof(length));
}

static void put_section(GByteArray *out, char *comment, const struct utsname *system)
{
	const guint start =
		begin_block(out, BLOCK_SECTION, &(struct section_body){ SECTION_MAGIC, 1, 0, -1 },
			    sizeof(struct section_body));

	put_text(out, OPTION_COMMENT, comment);
	if (system)
		put_text(out, SECTION_SYSTEM,
			 g_strconcat(system->sysname, " ", system->release, NULL));
	put_text(out, SECTION_APPLICATION, g_strdup(APPLICATION VERSION));
	end_block(out, start);
}

void encode_section(GByteArray *out, const char *comment)
{
	put_section(out, g_utf8_make_valid(comment, -1), NULL);
}

void encode_interface(GByteArray *out, const struct file_head *head, const struct origin *origin)
{
	const guint start =
		begin_block(out, BLOCK_INTERFACE,
			    &(struct interface_body){ link_for_file(head->link), 0, head->snaplen },
			    sizeof(struct interface_body));

	put_text(out, INTERFACE_NAME, make_printable(g_strdup(origin->port)));
	/* mergecap would fold two hosts' interfaces into one if only their comments differed. */
	if (origin->host)
		put_text(out, INTERFACE_DESCRIPTION,
			 make_printable(g_strconcat(origin->port, " on ", origin->host, NULL)));
	put_text(out, OPTION_COMMENT, origin_text(origin));
	put_option(out, INTERFACE_RESOLUTION, &(uint8_t){ NANOSECONDS }, 1);
	if (head->filter && *head->filter) {
		g_autoptr(GString) filter = g_string_new_len(LIBPCAP_FILTER, 1);

		g_string_append(filter, head->filter);
		put_option(out, INTERFACE_FILTER, filter->str, MIN(filter->len, MAX_FILTER_TEXT));
	}
	end_block(out, start);
}

GByteArray *encode_head(const struct file_head *head, uint64_t part)
{
	const struct pcap_head classic = {
		.magic = head->format == FORMAT_PCAP_NANO ? PCAP_NANO : PCAP_MICRO,
		.major = 2,
		.minor = 4,
		.snaplen = head->snaplen,
		.link = (uint32_t)head->link,
	};
	GByteArray *out = g_byte_array_new();
	struct utsname system = { 0 };

	if (head->format != FORMAT_PCAPNG) {
		put(out, &classic, sizeof(classic));
		return out;
	}
	uname(&system);
	put_section(out, g_strconcat(HOST_COMMENT, points_at(head->points, 0)->origin.host, NULL),
		    &system);
	for (uint32_t i = 0; i < head->points->all->len; i++) {
		struct origin origin = points_at(head->points, i)->origin;

		origin.part = part;
		origin.recording = head->recording ?: origin.recording;
		encode_interface(out, head, &origin);
	}
	return out;
}

void encode_statistics(GByteArray *out, uint32_t interface, const struct ending *ending,
		       const struct counter_set *counters, bool alone)
{
	const struct drops *drops = &ending->drops;
	const struct statistics_body body = { interface, (uint32_t)(ending->until >> 32),
					      (uint32_t)ending->until };
	const guint start = begin_block(out, BLOCK_STATISTICS, &body, sizeof(body));

	put_text(out, OPTION_COMMENT, ending_text(ending));
	if (counters->sampled)
		put_text(out, OPTION_COMMENT, counter_set_text(counters));
	put_time(out, STATISTICS_START, ending->since);
	put_time(out, STATISTICS_END, ending->until);
	put_count(out, STATISTICS_INTERFACE_DROPPED, drops->ring.value + drops->port.value);
	put_count(out, STATISTICS_SYSTEM_DROPPED, drops->ring.value);
	if (alone)
		put_count(out, STATISTICS_DELIVERED, ending->packets.value);
	end_block(out, start);
}

GByteArray *encode_tail(const struct file_head *head, const struct ending *endings,
			const struct counter_set *counters)
{
	const uint32_t count = head->format == FORMAT_PCAPNG ? head->points->all->len : 0;
	GByteArray *out = g_byte_array_new();

	for (uint32_t i = 0; i < count; i++)
		encode_statistics(out, i, &endings[i], &counters[i], count == 1);
	return out;
}

size_t encode_comment(uint8_t *packet, const char *text)
{
	struct block *block = (void *)packet;
	const struct packet_body *body = (const void *)(block + 1);
	const uint32_t before = block->length;
	const bool has_options = before > packet_size(FORMAT_PCAPNG, body->captured);
	const struct block_option option = { OPTION_COMMENT,
					     (uint16_t)strnlen(text, MAX_COMMENT_TEXT) };
	/* Any padding, and then the option that ends the options. */
	const size_t zeros = roundup(option.length, 4U) - option.length + sizeof(option);
	uint8_t *at = packet + before - sizeof(before) - (has_options ? sizeof(option) : 0);

	at = mempcpy(at, &option, sizeof(option));
	at = mempcpy(at, text, option.length);
	memset(at, 0, zeros);
	block->length = (uint32_t)((size_t)(at - packet) + zeros + sizeof(before));
	memcpy(at + zeros, &block->length, sizeof(before));
	return block->length - before;
}
