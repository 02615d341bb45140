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
static void put_ip(struct line *line, enum address_kind kind, const uint8_t *address)
{
	static struct remembered {
		uint8_t address[ADDRESS_IPV6];
		uint8_t kind;
		uint8_t length;
		char text[INET6_ADDRSTRLEN];
	} cache[4096];
	uint8_t key[ADDRESS_IPV6] = { 0 };
	struct remembered *entry;
	uint32_t words[4];

	if (kind == ADDRESS_IPV4)
		memcpy(key, address, ADDRESS_IPV4);
	else
		memcpy(key, address, ADDRESS_IPV6);
	memcpy(words, key, sizeof(words));
	entry = &cache[(words[0] ^ words[1] ^ words[2] ^ words[3]) * 2654435761U >> 20];
	if (entry->kind != kind || memcmp(entry->address, key, sizeof(key)) != 0) {
		inet_ntop(kind == ADDRESS_IPV4 ? AF_INET : AF_INET6, key, entry->text,
			  sizeof(entry->text));
		memcpy(entry->address, key, sizeof(key));
		entry->kind = (uint8_t)kind;
		entry->length = (uint8_t)strlen(entry->text);
	}
	memcpy(line->at, entry->text, sizeof(entry->text));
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
	} else {
		put_ip(line, kind, address);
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
