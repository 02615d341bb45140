// SPDX-License-Identifier: BSD-3-Clause
#include "render/output.h"
#include "render/packet/describe.h"

GPtrArray *violation_lines(const struct audit *audit)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < audit->first_packets->len; i++) {
		const struct kept_packet *kept = audit->first_packets->pdata[i];
		g_autofree char *line = describe_alone(&kept->record);

		g_ptr_array_add(lines, g_strdup_printf("packet %ju: %s",
						       (uintmax_t)kept->record.frame, line));
	}
	return lines;
}
