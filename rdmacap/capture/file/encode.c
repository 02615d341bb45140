// SPDX-License-Identifier: BSD-3-Clause
#include "capture/file/encode.h"

#include <stdio.h>
#include <sys/utsname.h>

#define NANOSECONDS 9

static uint8_t *put_option(uint8_t *at, uint16_t code, const void *value, size_t size)
{
	const struct block_option option = { code, (uint16_t)MIN(size, UINT16_MAX) };

	at = mempcpy(mempcpy(at, &option, sizeof(option)), value, option.length);
	return mempcpy(at, "\0\0\0", -option.length & 3U);
}

static uint8_t *put_text(uint8_t *at, uint16_t code, const char *text)
{
	return put_option(at, code, text, strlen(text));
}

static uint8_t *put_count(uint8_t *at, uint16_t code, struct known count)
{
	return count.known ? put_option(at, code, &count.value, sizeof(count.value)) : at;
}

static uint8_t *put_time(uint8_t *at, uint16_t code, uint64_t time)
{
	return put_option(at, code, (uint32_t[]){ (uint32_t)(time >> 32), (uint32_t)time },
			  sizeof(time));
}

static uint8_t *begin_block(uint8_t *block, const void *body, size_t size)
{
	return mempcpy(block + sizeof(struct block), body, size);
}

static uint8_t *end_block(uint8_t *block, uint8_t *at, enum block_type type)
{
	uint32_t length;

	at = put_option(at, OPTION_END, "", 0);
	length = (uint32_t)((size_t)(at - block) + sizeof(length));
	*(struct block *)block = (struct block){ type, length };
	return mempcpy(at, &length, sizeof(length));
}

static uint8_t *put_section(uint8_t *block, const struct utsname *host)
{
	uint8_t *at = begin_block(block, &(struct section_body){ SECTION_MAGIC, 1, 0, -1 },
				  sizeof(struct section_body));
	char text[sizeof(*host)];

	snprintf(text, sizeof(text), "host: %s", host->nodename);
	at = put_text(at, OPTION_COMMENT, text);
	snprintf(text, sizeof(text), "%s %s", host->sysname, host->release);
	at = put_text(at, SECTION_SYSTEM, text);
	return end_block(block, put_text(at, SECTION_APPLICATION, "rdmacap " VERSION),
			 BLOCK_SECTION);
}

static uint8_t *put_interface(uint8_t *block, const struct file_head *head)
{
	uint8_t *at = begin_block(
		block, &(struct interface_body){ (uint16_t)head->link, 0, head->snaplen },
		sizeof(struct interface_body));
	char filter[UINT16_MAX] = ""; /* its first byte is its kind: 0 for libpcap's language */

	at = put_text(at, INTERFACE_NAME, head->port);
	at = put_option(at, INTERFACE_RESOLUTION, &(uint8_t){ NANOSECONDS }, 1);
	if (head->filter && *head->filter) {
		snprintf(filter + 1, sizeof(filter) - 1, "%s", head->filter);
		at = put_option(at, INTERFACE_FILTER, filter, 1 + strlen(filter + 1));
	}
	return end_block(block, at, BLOCK_INTERFACE);
}

size_t encode_head(uint8_t *into, const struct file_head *head)
{
	struct utsname host = { 0 };

	if (head->format != FORMAT_PCAPNG) {
		*(struct pcap_head *)into =
			(struct pcap_head){ head->format == FORMAT_PCAP_NANO ? PCAP_NANO
									     : PCAP_MICRO,
					    2,
					    4,
					    { 0 },
					    head->snaplen,
					    (uint32_t)head->link };
		return sizeof(struct pcap_head);
	}
	uname(&host);
	return (size_t)(put_interface(put_section(into, &host), head) - into);
}

size_t encode_tail(uint8_t *into, enum file_format format, const struct file_tail *tail)
{
	const struct statistics_body body = { 0, (uint32_t)(tail->until >> 32),
					      (uint32_t)tail->until };
	uint8_t *at = begin_block(into, &body, sizeof(body));
	char comment[64];

	if (format != FORMAT_PCAPNG)
		return 0;
	snprintf(comment, sizeof(comment), LINK_CHANGES_COMMENT "%ju",
		 (uintmax_t)tail->counts.link_changes.value);
	if (tail->counts.link_changes.known)
		at = put_text(at, OPTION_COMMENT, comment);
	at = put_time(put_time(at, STATISTICS_START, tail->since), STATISTICS_END, tail->until);
	at = put_count(at, STATISTICS_PORT_DROPPED, tail->counts.port_dropped);
	at = put_count(at, STATISTICS_DROPPED, tail->counts.dropped);
	at = put_count(at, STATISTICS_DELIVERED, (struct known){ tail->packets, true });
	return (size_t)(end_block(into, at, BLOCK_STATISTICS) - into);
}
