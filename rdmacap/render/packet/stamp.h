/* SPDX-License-Identifier: BSD-3-Clause */
/* A line's time, in tcpdump's forms. */
#ifndef PRINT_STAMP_H
#define PRINT_STAMP_H

#include "render/packet/line.h"

/* The number of -t flags. */
enum stamp_style {
	STAMP_CLOCK,
	STAMP_NONE,
	STAMP_EPOCH,
	STAMP_SINCE_LAST,
	STAMP_DATE,
	STAMP_SINCE_FIRST,
	STAMP_STYLES,
};

struct stamp {
	enum stamp_style style;
	bool nano;

	bool started;
	uint64_t origin;
	uint64_t second; /* that `text` spells */
	char text[40];
};

/* Ends with a space, unless it is nothing. */
void put_stamp(struct line *line, struct stamp *stamp, uint64_t time);

#endif
