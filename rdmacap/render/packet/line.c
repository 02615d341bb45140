// SPDX-License-Identifier: BSD-3-Clause
#include "render/packet/line.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/say.h"

static const char hex_digits[] = "0123456789abcdef";

void line_flush(struct line *line)
{
	const size_t size = (size_t)(line->at - line->buffer);

	if (fwrite(line->buffer, 1, size, stdout) != size || fflush(stdout))
		die("cannot write the output: %s", strerror(errno));
	line->at = line->buffer;
}

void put_digits(struct line *line, uint32_t value, uint32_t digits)
{
	char *const start = line->at;

	line->at += digits;
	for (; digits; value /= 10)
		start[--digits] = (char)('0' + value % 10);
}

void put_decimal(struct line *line, uint64_t value)
{
	char *end = line->at + 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		end++;
	line->at = end;
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
}

void put_hex(struct line *line, uint64_t value)
{
	char *at = mempcpy(line->at, "0x", 2);

	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*at++ = hex_digits[value >> shift & 0xf];
	line->at = at;
}

/* inet_ntop() is built on sprintf(), and a capture has few addresses. */
static ALWAYS_INLINE void put_ip(struct line *line, enum address_kind kind, const uint8_t *address)
{
	static struct remembered {
		uint32_t words[ADDRESS_IPV6 / sizeof(uint32_t)];
		uint8_t kind;
		uint8_t length;
		char text[INET6_ADDRSTRLEN];
	} cache[4096];
	const bool ipv4 = kind == ADDRESS_IPV4;
	uint32_t words[ARRAY_SIZE(cache->words)] = { 0 };
	struct remembered *entry;

	memcpy(words, address, kind);
	entry = &cache[(words[0] ^ words[1] ^ words[2] ^ words[3]) * 2654435761U >> 20];
	if (unlikely(entry->kind != kind || memcmp(entry->words, address, kind) != 0)) {
		inet_ntop(ipv4 ? AF_INET : AF_INET6, address, entry->text, sizeof(entry->text));
		memcpy(entry->words, address, kind);
		entry->kind = (uint8_t)kind;
		entry->length = (uint8_t)strlen(entry->text);
	}
	memcpy(line->at, entry->text, ipv4 ? INET_ADDRSTRLEN : INET6_ADDRSTRLEN);
	line->at += entry->length;
}

void put_address(struct line *line, enum address_kind kind, const uint8_t *address)
{
	if (kind == ADDRESS_LID) {
		put(line, "lid ");
		put_decimal(line, wire_number(address, ADDRESS_LID));
	} else if (kind == ADDRESS_MAC) {
		put_format(line, "%02x:%02x:%02x:%02x:%02x:%02x", address[0], address[1],
			   address[2], address[3], address[4], address[5]);
	} else if (kind == ADDRESS_IPV4) {
		put_ip(line, ADDRESS_IPV4, address);
	} else {
		put_ip(line, ADDRESS_IPV6, address);
	}
}

void put_colour(struct line *line, enum colour colour)
{
	if (line->colour)
		put_format(line, "\033[%dm", colour);
}

void put_format(struct line *line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->at, LINE_ROOM / 8, format, arguments);
	va_end(arguments);
	line->at += strlen(line->at);
}
