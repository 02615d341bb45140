// SPDX-License-Identifier: BSD-3-Clause
/* The report's JSON, cut down to what a browser opens at once, and with what the charts need. */
#include <stdlib.h>

#include "common/say.h"
#include "findings/filters.h"
#include "render/json-flows.h"
#include "render/json-text.h"
#include "render/page/parts.h"

/* Of the data, which leaves the page under 5 MB. */
#define MOST_BYTES ((size_t)4700000)

#define MOST_FLOWS 1000U
#define MOST_POINTS 1024U
#define MOST_FINDINGS 200U
#define MOST_SENTENCES 100U

/* So many of the worst flows have their charts before the table gets the rest of the room. */
#define FIRST_CHARTED 50U

#define FORMAT (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

struct page {
	const struct snapshot *snapshot;
	struct host_map *map;
	json_t *flows;
	GHashTable *listed; /* each member of `flows`, by its row */
	size_t size;
};

/* What one of the report's writers wrote to memory. */
struct draft {
	FILE *file;
	char *text;
	size_t size;
};

static FILE *draft_open(struct draft *draft)
{
	draft->file = open_memstream(&draft->text, &draft->size);
	if (!draft->file)
		die_for_memory();
	return draft->file;
}

static json_t *draft_close(struct draft *draft)
{
	json_t *value = fclose(draft->file) ? NULL : json_loadb(draft->text, draft->size, 0, NULL);

	free(draft->text);
	if (!value)
		die_for_memory();
	return value;
}

/* A '<' occurs only in strings, and there it could end the page's script element. */
static char *text_for_page(const json_t *value)
{
	g_autofree char *text = json_dumps(value, FORMAT);
	GString *safe = g_string_new(NULL);

	for (const char *c = text; *c; c++)
		if (*c == '<')
			g_string_append(safe, "\\u003c");
		else
			g_string_append_c(safe, *c);
	return g_string_free(safe, false);
}

static size_t size_of(const json_t *value)
{
	g_autofree char *text = text_for_page(value);

	return strlen(text);
}

/* The list's whole length is noted, so that the page can say what it leaves out. */
static void cut_list(json_t *data, const char *name, json_t *list, size_t most)
{
	json_object_set_new(json_object_get(data, "lengths"), name,
			    json_integer(whole(json_array_size(list))));
	while (json_array_size(list) > most)
		json_array_remove(list, json_array_size(list) - 1);
}

/* A point that is left out keeps its place, as null. Counters are in the lanes. */
static json_t *points_wanted(const json_t *all, const GArray *findings)
{
	json_t *wanted = json_array(), *point;
	size_t index;

	json_array_foreach(all, index, point)
	{
		json_object_del(point, "counters");
		json_array_append(wanted, index < MOST_POINTS ? point : json_null());
	}
	for (guint i = 0; i < MIN(findings->len, MOST_FINDINGS); i++) {
		index = g_array_index(findings, struct finding, i).at.point;
		json_array_set(wanted, index, json_array_get(all, index));
	}
	return wanted;
}

static json_t *short_report(const struct report *report)
{
	const struct verdict *verdict = &report->verdict;
	struct draft draft;
	json_t *data;

	put_report(report, draft_open(&draft), MOST_FLOWS);
	fputc('}', draft.file);
	data = draft_close(&draft);
	json_object_set_new(data, "lengths",
			    json_pack("{sI sI}", "pairs", whole(report->snapshot.pairs->len),
				      "points", whole(report->snapshot.coverage.points->all->len)));
	cut_list(data, "verdict", json_object_get(data, "verdict"),
		 verdict->sentences->len - verdict->findings->len);
	cut_list(data, "findings", json_object_get(data, "findings"), MOST_FINDINGS);
	cut_list(data, "suspects", json_object_get(data, "suspects"), MOST_SENTENCES);
	cut_list(data, "notes", json_object_get(json_object_get(data, "capture"), "notes"),
		 MOST_SENTENCES);
	json_object_set_new(data, "points",
			    points_wanted(json_object_get(data, "points"), verdict->findings));
	json_object_del(data, "left_out");
	json_object_del(data, "rejects");
	json_object_set_new(data, "flows", json_array());
	return data;
}

static json_t *timeline_of(const struct snapshot *snapshot)
{
	const struct timeline *timeline = &snapshot->totals.timeline;
	json_t *bins = json_array();

	for (uint32_t i = 0; i < timeline->used; i++)
		json_array_append_new(bins, json_pack("[II]", whole(timeline->bytes[i]),
						      whole(snapshot->resent.bytes[i])));
	return json_pack("{sI so}", "width", whole(UINT64_C(1) << timeline->shift), "bins", bins);
}

/* Five numbers for each: the differences in time, PSN, frame and serial from the last, and the
 * mark. */
static json_t *dots_of(const struct trace *trace)
{
	g_autoptr(GArray) dots = trace_dots(trace);
	json_t *numbers = json_array();
	struct kept_dot before = { 0 };

	for (guint i = 0; i < dots->len; i++) {
		const struct kept_dot dot = g_array_index(dots, struct kept_dot, i);
		const int64_t all[] = { dot.time - before.time, dot.psn - before.psn,
					(int64_t)(dot.frame - before.frame),
					(int64_t)(dot.serial - before.serial), dot.mark };

		for (size_t j = 0; j < ARRAY_SIZE(all); j++)
			json_array_append_new(numbers, json_integer(all[j]));
		before = dot;
	}
	return numbers;
}

static json_t *trace_of(const struct snapshot *snapshot, const struct row *row)
{
	const uint64_t *events = row->trace->events;

	return json_pack("{sI s[III] so}", "start",
			 (json_int_t)start_of_point(snapshot, row->began.point), "events",
			 whole(events[MARK_SENT]), whole(events[MARK_RESENT]),
			 whole(events[MARK_NAK]), "dots", dots_of(row->trace));
}

/* As the report's JSON has it, with its index there, and what the page needs to open it. */
static json_t *flow_of(const struct page *page, guint index)
{
	const struct row *row = snapshot_row(page->snapshot, index);
	g_autoptr(GArray) alone =
		g_array_append_vals(g_array_new(false, false, sizeof(*row)), row, 1);
	g_autofree char *capture = capture_filter(row), *display = display_filter(row);
	struct snapshot one = *page->snapshot;
	struct draft draft;
	json_t *flow;

	one.rows = alone;
	write_json_flows(&one, 1, draft_open(&draft));
	flow = draft_close(&draft);
	json_object_update_new(flow, json_pack("{sI sI so s[II] ss ss}", "index", whole(index),
					       "point", whole(row->began.point), "places",
					       json_of_places(page->map, row), "lasted",
					       (json_int_t)row->began.time, (json_int_t)row->ended,
					       "filter", capture, "display_filter", display));
	return flow;
}

static void list_flow(struct page *page, guint index)
{
	struct row *row = snapshot_row(page->snapshot, index);
	json_t *flow;

	if (page->size >= MOST_BYTES || g_hash_table_contains(page->listed, row))
		return;
	flow = flow_of(page, index);
	page->size += size_of(flow) + strlen(",");
	g_hash_table_insert(page->listed, row, flow);
	json_array_append_new(page->flows, flow);
}

static void chart_flow(struct page *page, guint index)
{
	const struct row *row = snapshot_row(page->snapshot, index);
	json_t *flow, *trace;

	list_flow(page, index);
	flow = g_hash_table_lookup(page->listed, row);
	if (page->size >= MOST_BYTES || !row->trace || json_object_get(flow, "trace"))
		return;
	trace = trace_of(page->snapshot, row);
	page->size += size_of(trace) + strlen(",\"trace\":");
	json_object_set_new(flow, "trace", trace);
}

/* The room goes to the flows of the findings, to the worst charts, to the table, and to more
 * charts. */
static void add_flows(struct page *page, const GArray *findings)
{
	const guint count = MIN(page->snapshot->rows->len, MOST_FLOWS);

	for (guint i = 0; i < MIN(findings->len, MOST_FINDINGS); i++)
		if (g_array_index(findings, struct finding, i).flow != NO_FLOW)
			chart_flow(page, (guint)g_array_index(findings, struct finding, i).flow);
	for (guint i = 0; i < MIN(count, FIRST_CHARTED); i++)
		chart_flow(page, i);
	for (guint i = 0; i < count; i++)
		list_flow(page, i);
	for (guint i = 0; i < count; i++)
		chart_flow(page, i);
}

void write_page_data(const struct report *report, FILE *file)
{
	const struct snapshot *snapshot = &report->snapshot;
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	json_t *data = short_report(report);
	struct page page = { snapshot, host_map_new(snapshot), json_object_get(data, "flows"),
			     .listed = listed };
	json_t *map = json_of_map(page.map, report->verdict.suspects);
	g_autofree char *text = NULL;

	cut_list(data, "suspects", json_object_get(map, "suspects"), MOST_SENTENCES);
	json_object_update_new(data, json_pack("{so so so}", "timeline", timeline_of(snapshot),
					       "lanes", json_of_lanes(report), "map", map));
	page.size = size_of(data);
	add_flows(&page, report->verdict.findings);
	text = text_for_page(data);
	fputs(text, file);
	host_map_free(page.map);
	json_decref(data);
}
