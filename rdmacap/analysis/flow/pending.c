// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/flow/pending.h"

#include <glib.h>

int32_t pending_find(const struct pending *pending, int64_t psn)
{
	int32_t low = -(int32_t)pending->answered, high = (int32_t)pending->count;

	/* Nearly every answer is for the oldest. */
	if (likely(high && pending_at(pending, 0)->psn == psn))
		return 0;
	while (low < high) {
		const int32_t middle = low + (high - low) / 2;

		if (pending_at(pending, middle)->psn >= psn)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void grow(struct pending *pending)
{
	const uint32_t capacity = MAX(2 * pending->capacity, 1);
	struct run *runs = g_new0(struct run, capacity);

	for (uint32_t i = 0; i < pending->capacity; i++)
		runs[i] = *pending_at(pending, (int32_t)i - (int32_t)pending->answered);
	g_free(pending->runs);
	pending->runs = runs;
	pending->capacity = capacity;
	pending->head = pending->answered;
}

struct run *pending_insert(struct pending *pending, int64_t psn, uint32_t history)
{
	int32_t at = (int32_t)pending->count;

	if (pending->count + pending->answered == pending->capacity) {
		if (pending->answered > history)
			pending->answered--;
		else
			grow(pending);
	}
	for (; at && unlikely(pending_at(pending, at - 1)->psn > psn); at--)
		*pending_at(pending, at) = *pending_at(pending, at - 1);
	/* What was answered would no longer be in order. */
	if (!at && pending->answered && unlikely(pending_at(pending, -1)->psn > psn))
		pending->answered = 0;
	pending->count++;
	return pending_at(pending, at);
}
