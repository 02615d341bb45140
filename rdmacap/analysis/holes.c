// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/holes.h"

#define MAX_RUNS 256

struct run {
	int64_t start;
	int64_t end;
};

static guint count(const struct holes *holes)
{
	return holes->runs ? holes->runs->len : 0;
}

static struct run *run_at(const struct holes *holes, guint index)
{
	return &g_array_index(holes->runs, struct run, index);
}

/* How many runs start at this PSN or before it. */
static guint find(const struct holes *holes, int64_t psn)
{
	guint index = count(holes);

	while (index && run_at(holes, index - 1)->start > psn)
		index--;
	return index;
}

void holes_add(struct holes *holes, int64_t start, int64_t end)
{
	const struct run run = { start, end };

	if (start >= end)
		return;
	if (!holes->runs)
		holes->runs = g_array_new(false, false, sizeof(run));
	g_array_insert_val(holes->runs, find(holes, start), run);
	if (count(holes) <= MAX_RUNS)
		return;
	holes->forgotten += (uint64_t)(run_at(holes, 0)->end - run_at(holes, 0)->start);
	g_array_remove_index(holes->runs, 0);
}

bool holes_has(const struct holes *holes, int64_t psn)
{
	const guint index = find(holes, psn);

	return index && psn < run_at(holes, index - 1)->end;
}

void holes_remove(struct holes *holes, int64_t start, int64_t end)
{
	for (guint index;
	     (index = find(holes, end - 1)) && run_at(holes, index - 1)->end > start;) {
		const struct run run = *run_at(holes, index - 1);

		g_array_remove_index(holes->runs, index - 1);
		holes_add(holes, end, run.end);
		holes_add(holes, run.start, start);
	}
}

void holes_fill_next(struct holes *holes, int64_t psn)
{
	const guint index = find(holes, psn);

	if (!holes_has(holes, psn) && index < count(holes))
		psn = run_at(holes, index)->start;
	holes_remove(holes, psn, psn + 1);
}

uint64_t holes_cut(struct holes *holes, int64_t psn)
{
	uint64_t total = 0;

	for (guint last = count(holes); last-- && run_at(holes, last)->end > psn;) {
		total += (uint64_t)(run_at(holes, last)->end - run_at(holes, last)->start);
		g_array_set_size(holes->runs, last);
	}
	return total;
}

uint64_t holes_before(const struct holes *holes, int64_t end)
{
	uint64_t total = holes->forgotten;

	for (guint i = 0; i < count(holes) && run_at(holes, i)->start < end; i++)
		total += (uint64_t)(MIN(run_at(holes, i)->end, end) - run_at(holes, i)->start);
	return total;
}

void holes_free(struct holes *holes)
{
	if (holes->runs)
		g_array_unref(holes->runs);
}
