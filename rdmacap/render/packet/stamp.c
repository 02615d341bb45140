// SPDX-License-Identifier: BSD-3-Clause
#include "render/packet/stamp.h"

#include <stdio.h>

static void spell(struct stamp *stamp, uint64_t second)
{
	const time_t whole = (time_t)second;
	struct tm local = { 0 };

	stamp->second = second;
	if (stamp->style == STAMP_EPOCH)
		snprintf(stamp->text, sizeof(stamp->text), "%ju.", (uintmax_t)second);
	else if (stamp->style != STAMP_CLOCK && stamp->style != STAMP_DATE)
		snprintf(stamp->text, sizeof(stamp->text), "%02ju:%02u:%02u.",
			 (uintmax_t)second / 3600, (uint32_t)(second / 60 % 60),
			 (uint32_t)(second % 60));
	else if (localtime_r(&whole, &local))
		strftime(stamp->text, sizeof(stamp->text),
			 stamp->style == STAMP_DATE ? "%F %T." : "%T.", &local);
}

void put_stamp(struct line *line, struct stamp *stamp, uint64_t time)
{
	if (stamp->style == STAMP_NONE)
		return;
	if (stamp->style == STAMP_SINCE_LAST || stamp->style == STAMP_SINCE_FIRST) {
		const uint64_t now = stamp->nano ? time : time - time % NS_PER_US;
		const uint64_t origin = stamp->started ? stamp->origin : now;

		stamp->origin = stamp->style == STAMP_SINCE_LAST ? now : origin;
		put(line, now < origin ? "-" : " ");
		time = now < origin ? origin - now : now - origin;
	}
	if (!stamp->started || time / NS_PER_S != stamp->second)
		spell(stamp, time / NS_PER_S);
	stamp->started = true;
	put(line, stamp->text);
	if (stamp->nano)
		put_digits(line, (uint32_t)(time % NS_PER_S), 9);
	else
		put_digits(line, (uint32_t)(time % NS_PER_S / NS_PER_US), 6);
	put(line, " ");
}
