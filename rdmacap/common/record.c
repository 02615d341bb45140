// SPDX-License-Identifier: BSD-3-Clause
#include "common/record.h"

#include <stdio.h>

struct drops_text drops_text(uint64_t dropped, enum sniffer_certainty certainty)
{
	struct drops_text drops = { "some" };

	if (!dropped || certainty != SNIFFER_SOME)
		snprintf(drops.text, sizeof(drops.text), "%s%ju",
			 dropped && certainty == SNIFFER_AT_MOST ? "at most " : "",
			 (uintmax_t)dropped);
	return drops;
}
