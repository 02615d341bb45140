// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/pending.h"

#include <glib.h>

uint32_t pending_up_to(const struct pending *pending, int64_t psn)
{
	uint32_t low = 0, high = pending->count;

	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (pending_at(pending, middle)->psn <= psn)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void grow(struct pending *pending)
{
	const uint32_t room = MAX(2 * pending->room, 1);
	struct request *all = g_new(struct request, room);

	for (uint32_t i = 0; i < pending->count; i++)
		all[i] = *pending_at(pending, i);
	g_free(pending->all);
	*pending = (struct pending){ all, room, 0, pending->count };
}

struct request *pending_insert(struct pending *pending, int64_t psn)
{
	uint32_t index;

	if (pending->count == pending->room)
		grow(pending);
	for (index = pending->count++; index && pending_at(pending, index - 1)->psn > psn; index--)
		*pending_at(pending, index) = *pending_at(pending, index - 1);
	return pending_at(pending, index);
}
