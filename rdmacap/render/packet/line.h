/* SPDX-License-Identifier: BSD-3-Clause */
/* Standard output, built by hand: printf() would cost more than all the rest of `print`. */
#ifndef PRINT_LINE_H
#define PRINT_LINE_H

#include <string.h>

#include "wire/packet.h"

#define LINE_BUFFER 65536
#define LINE_ROOM 2048 /* more than is ever added between two calls of line_reserve() */

enum colour {
	COLOUR_NONE = 0,
	COLOUR_ERROR = 31,
	COLOUR_CONGESTION = 33,
	COLOUR_MANAGEMENT = 36,
};

struct line {
	char *at;
	bool colour;
	char buffer[LINE_BUFFER + LINE_ROOM];
};

void line_flush(struct line *line);

static inline void line_reserve(struct line *line)
{
	if (line->at >= line->buffer + LINE_BUFFER)
		line_flush(line);
}

static inline void put(struct line *line, const char *text)
{
	line->at = mempcpy(line->at, text, strlen(text));
}

void put_decimal(struct line *line, uint64_t value);
void put_digits(struct line *line, uint32_t value, uint32_t digits);
void put_hex(struct line *line, uint64_t value);
void put_address(struct line *line, enum address_kind kind, const uint8_t *address);
void put_colour(struct line *line, enum colour colour);
void put_format(struct line *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline void put_length(struct line *line, uint32_t length)
{
	put(line, ", length ");
	put_decimal(line, length);
}

/* " name value" */
static inline void put_field(struct line *line, const char *name, uint64_t value, bool decimal)
{
	put(line, " ");
	put(line, name);
	put(line, " ");
	(decimal ? put_decimal : put_hex)(line, value);
}

#endif
