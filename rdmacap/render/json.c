// SPDX-License-Identifier: BSD-3-Clause
/* The report as doc/report.md describes it. Long lists are written a member at a time. */
#include <math.h>

#include "render/json-text.h"

#include "common/say.h"
#include "findings/filters.h"
#include "render/json-flows.h"
#include "render/output.h"

static json_t *optional(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

static json_t *known(struct known count)
{
	return optional(count.known ? whole(count.value) : -1);
}

static json_t *sentences_of(const GPtrArray *sentences)
{
	json_t *array = json_array();

	for (guint i = 0; i < sentences->len; i++)
		json_array_append_new(array, text_of(sentences->pdata[i]));
	return array;
}

struct named_count {
	const char *key;
	uint64_t value;
};

static json_t *with_counts(json_t *object, const struct named_count *counts)
{
	for (; counts->key; counts++)
		json_object_set_new_nocheck(object, counts->key,
					    json_integer(whole(counts->value)));
	return object;
}

#define COUNTS(object, ...) with_counts(object, (const struct named_count[]){ __VA_ARGS__, { 0 } })

static json_t *estimate_of(const struct snapshot *snapshot)
{
	const struct estimate estimate = estimate_traffic(snapshot);

	return COUNTS(json_pack("{sf}", "bps", estimate.bits_a_second),
		      { "messages", estimate.messages }, { "bytes", estimate.bytes });
}

static json_t *ring_drops_of(const struct drops *drops)
{
	return drops->certainty == SNIFFER_SOME ? json_null() : known(drops->ring);
}

static json_t *optional_text(const char *text)
{
	return text ? text_of(text) : json_null();
}

static json_t *capture_of(const struct report *report)
{
	const struct snapshot *snapshot = &report->snapshot;
	const struct totals *totals = &snapshot->totals;
	const struct drops *drops = &snapshot->coverage.drops;
	const uint64_t *counts = snapshot->sum.counts;
	g_autofree char *ports = points_ports(snapshot->coverage.points);
	json_t *traffic = json_object();

	for (size_t i = 0; i < TRAFFICS; i++)
		json_object_set_new(traffic, traffic_names[i].key,
				    COUNTS(json_object(), { "packets", totals->traffic[i].packets },
					   { "bytes", totals->traffic[i].bytes }));
	return COUNTS(
		json_pack("{so sI so so so so so sf so so so so}", "name", text_of(report->title),
			  "packets", whole(totals->clock.packets), "dropped", ring_drops_of(drops),
			  "port_dropped", known(drops->port), "link_changes",
			  known(drops->link_changes), "ports", optional_text(ports), "start",
			  optional_text(totals->clock.packets
						? date_text(totals->clock.first_stamp).text
						: NULL),
			  "seconds", (double)totals->clock.latest / 1e9, "traffic", traffic,
			  "notes", sentences_of(report->verdict.notes), "estimated",
			  estimate_of(snapshot), "wrong_icrcs",
			  known((struct known){ totals->wrong_icrcs, totals->checked_icrcs })),
		{ "flows", snapshot->rows->len }, { "missed", counts[COUNT_MISSED] },
		{ "gaps", counts[COUNT_GAPS] }, { "duplicates", counts[COUNT_DUPLICATES] },
		{ "reordered", counts[COUNT_REORDERED] }, { "time_jumps", totals->clock.jumps },
		{ "checked_icrcs", totals->checked_icrcs });
}

json_t *json_of_counters(const struct counter_set *set)
{
	json_t *object = set->sampled ? json_object() : json_null();

	for (uint32_t i = 0; set->sampled && i < set->count; i++)
		json_object_set_new(
			object, set->moved[i].name,
			known((struct known){ set->moved[i].difference, set->moved[i].known }));
	return object;
}

static json_t *optional_address(const struct address *address)
{
	return address->kind ? json_string(address_text(address).text) : json_null();
}

static json_t *point_of(const struct snapshot *snapshot, uint32_t index)
{
	const struct point *point = points_at(snapshot->coverage.points, index);
	const struct site *site = snapshot_site(snapshot, index) ?: &(struct site){ 0 };
	const struct address address = address_at(snapshot, index);

	return json_pack("{so so so so sI so so so so}", "host", optional_text(point->origin.host),
			 "port", optional_text(point->origin.port), "file",
			 optional_text(point->origin.file), "address", optional_address(&address),
			 "packets", whole(snapshot_packets_at(snapshot, index)), "dropped",
			 ring_drops_of(&point->drops), "clock_offset_us",
			 site->has_clock ? json_real(round(site->clock_offset) / 1e3 + 0.0)
					 : json_null(),
			 "clock_drift_ppm",
			 site->has_drift ? json_real(round(site->clock_drift * 1e9) / 1e3 + 0.0)
					 : json_null(),
			 "counters", json_of_counters(&point->counters));
}

static json_t *points_of(const struct snapshot *snapshot)
{
	json_t *array = json_array();

	for (uint32_t i = 0; i < snapshot->coverage.points->all->len; i++)
		json_array_append_new(array, point_of(snapshot, i));
	return array;
}

static json_t *suspect_of(const struct snapshot *snapshot, const struct suspect *suspect)
{
	const struct origin *origin =
		suspect->point == NO_POINT
			? &(struct origin){ 0 }
			: &points_at(snapshot->coverage.points, (uint32_t)suspect->point)->origin;
	const bool of_loss = suspect->cause == SUSPECTED_OF_LOSS;
	json_t *ports = json_array();

	for (guint i = 0; i < suspect->ports->len; i++)
		json_array_append_new(ports,
				      json_integer(g_array_index(suspect->ports, uint16_t, i)));
	return json_pack(
		"{so ss so so ss sb so so so so sI so so}", "address",
		optional_address(&suspect->address), "side", suspect_side_names[suspect->side],
		"peer", optional_address(&suspect->peer), "source_ports", ports, "cause",
		suspect_cause_names[suspect->cause], "ambiguous", suspect->ambiguous, "host",
		optional_text(origin->host), "port", optional_text(origin->port), "lost",
		known((struct known){ suspect->lost, of_loss }), "packets",
		known((struct known){ suspect->packets, of_loss }), "flows", whole(suspect->flows),
		"jobs", sentences_of(suspect->jobs), "text", text_of(suspect->text));
}

static json_t *suspects_of(const struct report *report)
{
	json_t *array = json_array();

	for (guint i = 0; i < report->verdict.suspects->len; i++)
		json_array_append_new(array, suspect_of(&report->snapshot,
							&g_array_index(report->verdict.suspects,
								       struct suspect, i)));
	return array;
}

json_t *json_of_finding(const struct snapshot *snapshot, const struct finding *finding)
{
	const struct row *row =
		finding->flow == NO_FLOW ? NULL : snapshot_row(snapshot, (guint)finding->flow);
	g_autofree char *capture = row ? capture_filter(row) : NULL,
			*display = row ? display_filter(row) : NULL;
	const bool seen = finding->at.frame;

	return json_pack("{ss ss so so sI so so ss? ss?}", "kind", finding_names[finding->kind],
			 "severity", severity_names[finding->severity], "text",
			 text_of(finding->text), "flow", optional(finding->flow), "point",
			 whole(finding->at.point), "packet",
			 optional(seen ? whole(finding->at.frame) : -1), "time",
			 seen ? json_real((double)finding->at.time / 1e9) : json_null(), "filter",
			 capture, "display_filter", display);
}

static json_t *audit_of(const struct audit *audit)
{
	if (!audit)
		return json_null();
	g_autoptr(GPtrArray) violations = violation_lines(audit);

	return json_pack("{ss so sI so so}", "outcome", outcome_names[audit->outcome], "statement",
			 text_of(audit->statement), "packets", whole(audit->violations),
			 "first_packets", sentences_of(violations), "doubts",
			 sentences_of(audit->doubts));
}

static json_t *hosts_of(const struct key *key)
{
	return json_pack("{ss ss}", "from", address_text(&key->from).text, "to",
			 address_text(&key->to).text);
}

static json_t *pair_of(const void *member)
{
	const struct host_pair *pair = member;
	json_t *object = hosts_of(&pair->key);

	json_object_set_new(object, "pkey",
			    optional(pair->key.number == NO_PKEY ? -1 : whole(pair->key.number)));
	return COUNTS(object, { "packets", pair->volume.packets }, { "bytes", pair->volume.bytes });
}

static bool is_reject(const struct cm_failure *failure)
{
	return failure->end == HANDSHAKE_REJECTED || failure->end == HANDSHAKE_MPA_REJECTED;
}

static json_t *reject_of(const void *member)
{
	const struct cm_failure *reject = member;
	json_t *object = hosts_of(&reject->key);

	json_object_update_new(object, json_pack("{ss so}", "reason", failure_reason(reject),
						 "port", optional(reject->port ?: -1)));
	return COUNTS(object, { "code", reject->key.number }, { "count", reject->connections },
		      { "packet", reject->first.frame });
}

void put_json(FILE *file, const char *before, json_t *value)
{
	/* json_dumpf() would take the file's lock for each token. */
	char *text =
		json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));

	fputs(before, file);
	fputs(text, file);
	g_free(text);
	json_decref(value);
}

static void put_table(FILE *file, const char *key, const GPtrArray *members,
		      json_t *(*convert)(const void *), guint limit)
{

	fprintf(file, ",\n \"%s\": [", key);
	for (guint i = 0; i < MIN(members->len, limit); i++)
		put_json(file, i ? ",\n  " : "\n  ", convert(members->pdata[i]));
	fputc(']', file);
}

void put_report(const struct report *report, FILE *file, guint limit)
{
	const struct snapshot *snapshot = &report->snapshot;
	const struct verdict *verdict = &report->verdict;
	g_autoptr(GPtrArray) rejects = g_ptr_array_new();
	json_t *findings = json_array();

	for (guint i = 0; i < verdict->findings->len; i++)
		json_array_append_new(findings,
				      json_of_finding(snapshot, &g_array_index(verdict->findings,
									       struct finding, i)));
	for (guint i = 0; i < snapshot->cm_failures->len; i++)
		if (is_reject(snapshot->cm_failures->pdata[i]))
			g_ptr_array_add(rejects, snapshot->cm_failures->pdata[i]);
	put_json(file, "{\"capture\": ", capture_of(report));
	put_json(file, ",\n \"outcome\": ", json_string(health_names[verdict->health]));
	put_json(file, ",\n \"healthy\": ", json_boolean(verdict->health == HEALTHY));
	put_json(file, ",\n \"verdict\": ", sentences_of(verdict->sentences));
	put_json(file, ",\n \"findings\": ", findings);
	put_json(file, ",\n \"suspects\": ", suspects_of(report));
	put_json(file, ",\n \"left_out\": ",
		 snapshot->left_out ? sentences_of(snapshot->left_out) : json_array());
	put_json(file, ",\n \"points\": ", points_of(snapshot));
	put_json(file, ",\n \"audit\": ", audit_of(report->audit));
	fputs(",\n \"flows\": [", file);
	write_json_flows(snapshot, limit, file);
	fputc(']', file);
	put_table(file, "rejects", rejects, reject_of, limit);
	if (report->pairs)
		put_table(file, "pairs", snapshot->pairs, pair_of, limit);
}

void write_json(const struct report *report, FILE *file)
{
	put_report(report, file, UINT32_MAX);
	fputs("}\n", file);
}
