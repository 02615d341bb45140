// SPDX-License-Identifier: BSD-3-Clause
/* Any packet decodes within its bytes, and prints as one short line of ASCII. */
#include "fuzz.h"
#include "render/packet/describe.h"

static struct printer printer = { .verbose = true };

static void print(const struct record *record)
{
	struct line *line = &printer.line;
	struct wire_packet packet;

	wire_decode(record->link, record->bytes, &packet);
	assert_inside(packet.frame, record->bytes);
	assert_inside(packet.payload, record->bytes);
	line->at = line->buffer;
	describe(&printer, record);
	assert(line->at - line->buffer < LINE_ROOM / 2);
	for (const char *c = line->buffer; c < line->at; c++)
		assert(*c >= ' ' && *c <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	memset(&printer.streams, 0, sizeof(printer.streams));
	each_record(data, size, print);
	return 0;
}
