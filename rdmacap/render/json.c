// SPDX-License-Identifier: BSD-3-Clause
/* The report as doc/report.md describes it. Long lists are written a member at a time. */
#include "render/json-text.h"

#include "common/say.h"
#include "render/output.h"

#define PAGE_FLOWS 1000U
#define PAGE_TRACES 6U

static json_int_t whole(uint64_t value)
{
	return (json_int_t)MIN(value, INT64_MAX);
}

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

static json_t *latency_of(const struct latency *latency)
{
	if (!latency->count)
		return json_pack("{sI sn sn sn}", "samples", whole(0), "median", "p99", "max");
	return json_pack("{sI sf sf sf}", "samples", whole(latency->count), "median",
			 latency_quantile(latency, 0.5) / 1e3, "p99",
			 latency_quantile(latency, 0.99) / 1e3, "max", (double)latency->max / 1e3);
}

static json_t *end_of(const struct address *address, int32_t qp)
{
	return json_pack("{ss so}", "address", address_text(address).text, "qp", optional(qp));
}

static json_t *fatal_of(const struct trouble *trouble)
{
	const struct fatal *fatal = &trouble->fatal;
	const struct request *request = &fatal->request;

	if (!trouble->fatal_naks)
		return json_null();
	return json_pack("{ss sI sI so? so}", "reason", nak_reason(fatal->syndrome), "psn",
			 whole(fatal->psn), "packet", whole(fatal->packet), "request",
			 request->packet ? json_string(opcodes[request->opcode].name) : NULL,
			 "request_packet", optional(request->packet ? whole(request->packet) : -1));
}

struct count {
	const char *key;
	uint64_t value;
};

static json_t *with_counts(json_t *object, const struct count *counts)
{
	for (; counts->key; counts++)
		json_object_set_new_nocheck(object, counts->key,
					    json_integer(whole(counts->value)));
	return object;
}

#define COUNTS(object, ...) with_counts(object, (const struct count[]){ __VA_ARGS__, { 0 } })

static json_t *operations_of(const struct flow *flow)
{
	json_t *object = json_object();

	for (size_t verb = 0; verb < VERB_ACK; verb++)
		if (flow->completed[verb].messages)
			json_object_set_new(object, verb_names[verb],
					    COUNTS(json_object(),
						   { "messages", flow->completed[verb].messages },
						   { "bytes", flow->completed[verb].bytes }));
	return object;
}

static json_t *flow_of(const struct row *row)
{
	static const char *const pairings[] = {
		[ROW_PAIRED] = "paired", [ROW_UNPAIRED] = "unpaired", [ROW_AMBIGUOUS] = "ambiguous"
	};
	const struct trouble *own = row->own, *peers = row->peers;
	const struct flow *flow = row->flow;
	json_t *object =
		json_pack("{so so ss ss}", "requester", end_of(&row->requester, row->requester_qp),
			  "responder", end_of(&row->responder, row->responder_qp), "transport",
			  row_transport(row), "pairing", pairings[row->pairing]);

	COUNTS(object, { "requests", flow->requests }, { "responses", row->responses },
	       { "resent", row->resent }, { "seq_naks", peers->sequence_naks },
	       { "rnr_naks", peers->rnr_naks }, { "other_naks", peers->fatal_naks },
	       { "timeouts", own->timeouts }, { "unanswered_retries", own->fruitless },
	       { "messages", row->completed.messages }, { "bytes", row->completed.bytes },
	       { "bytes_sent", row->sent_bytes }, { "missed", row->missed }, { "gaps", row->gaps },
	       { "cnps", row->cnps }, { "ecn_marks", row->marks },
	       { "wrong_icrcs", row->wrong_icrcs });
	json_object_update_new(
		object,
		json_pack("{so so so sf sf sf so so so so so}", "resent_by",
			  COUNTS(json_object(), { "seq_nak", own->resent[CAUSE_SEQUENCE] },
				 { "rnr", own->resent[CAUSE_RNR] },
				 { "timeout", own->resent[CAUSE_TIMEOUT] },
				 { "read", own->resent[CAUSE_READ] },
				 { "unknown", own->resent[CAUSE_UNKNOWN] }),
			  "losses",
			  COUNTS(json_object(), { "requests_before", own->lost_before },
				 { "requests_beyond", own->lost_beyond },
				 { "responses_before", own->answers_lost_before },
				 { "responses_beyond", own->answers_lost_beyond }),
			  "operations", operations_of(flow), "seconds", row->seconds, "goodput_bps",
			  row_goodput(row), "stalled_us", (double)own->stalled / 1e3,
			  "ack_latency_us", latency_of(&flow->ack_latency), "read_latency_us",
			  latency_of(&flow->read_latency), "dscp", optional(flow->dscp), "priority",
			  optional(flow->priority), "fatal", fatal_of(peers)));
	return object;
}

static json_t *capture_of(const struct report *report)
{
	const struct summary *summary = &report->summary;
	const struct analysis *analysis = summary->analysis;
	const struct drops *drops = &analysis->coverage.drops;
	g_autofree char *ports = points_ports(analysis->coverage.points);
	json_t *traffic = json_object();

	for (size_t i = 0; i < TRAFFICS; i++)
		json_object_set_new(traffic, traffic_names[i].key,
				    COUNTS(json_object(),
					   { "packets", analysis->traffic[i].messages },
					   { "bytes", analysis->traffic[i].bytes }));
	return COUNTS(json_pack("{so sI so so so so? so? sf so so}", "name", text_of(report->title),
				"packets", whole(analysis->clock.packets), "dropped",
				drops->certainty == SNIFFER_SOME ? json_null() : known(drops->ring),
				"port_dropped", known(drops->port), "link_changes",
				known(drops->link_changes), "ports", ports ? text_of(ports) : NULL,
				"start",
				analysis->clock.packets
					? json_string(date_text(analysis->clock.first_stamp).text)
					: NULL,
				"seconds", (double)analysis->clock.latest / 1e9, "traffic", traffic,
				"notes", sentences_of(report->verdict.notes)),
		      { "flows", summary->rows->len }, { "missed", summary->missed },
		      { "gaps", summary->gaps }, { "duplicates", summary->duplicates },
		      { "reordered", summary->reordered }, { "time_jumps", analysis->clock.jumps },
		      { "wrong_icrcs", analysis->wrong_icrcs });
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

static json_t *talk_of(const void *member)
{
	const struct talk *talk = member;
	json_t *object = hosts_of(&talk->key);

	json_object_set_new(object, "pkey",
			    optional(talk->key.number == NO_PKEY ? -1 : whole(talk->key.number)));
	return COUNTS(object, { "packets", talk->packets }, { "bytes", talk->bytes });
}

static json_t *reject_of(const void *member)
{
	const struct reject *reject = member;
	json_t *object = hosts_of(&reject->key);

	json_object_update_new(object,
			       json_pack("{ss so}", "reason", cm_reject_reason(reject->key.number),
					 "port", optional(whole(reject->key.detail) - 1)));
	return COUNTS(object, { "code", reject->key.number }, { "count", reject->count },
		      { "packet", reject->packet });
}

/* Takes the value over. */
static void put(FILE *file, const char *before, json_t *value)
{
	/* json_dumpf() would take the file's lock for each token. */
	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));

	fputs(before, file);
	fputs(text, file);
	g_free(text);
	json_decref(value);
}

static void put_table(FILE *file, const char *key, GHashTable *table,
		      json_t *(*convert)(const void *), guint limit)
{
	GPtrArray *members = sorted_members(table);

	fprintf(file, ",\n \"%s\": [", key);
	for (guint i = 0; i < MIN(members->len, limit); i++)
		put(file, i ? ",\n  " : "\n  ", convert(members->pdata[i]));
	fputc(']', file);
	g_ptr_array_unref(members);
}

/* Leaves the object open. */
static void put_report(const struct report *report, FILE *file, guint limit)
{
	const struct summary *summary = &report->summary;

	put(file, "{\"capture\": ", capture_of(report));
	put(file, ",\n \"healthy\": ", json_boolean(report->verdict.healthy));
	put(file, ",\n \"verdict\": ", sentences_of(report->verdict.findings));
	put(file, ",\n \"audit\": ", audit_of(report->audit));
	fputs(",\n \"flows\": [", file);
	for (guint i = 0; i < MIN(summary->rows->len, limit); i++)
		put(file, i ? ",\n  " : "\n  ", flow_of(summary_row(summary, i)));
	fputc(']', file);
	put_table(file, "rejects", summary->analysis->pairing.rejects, reject_of, limit);
	if (report->pairs)
		put_table(file, "pairs", summary->analysis->talks, talk_of, limit);
}

void write_json(const struct report *report, FILE *file)
{
	put_report(report, file, UINT32_MAX);
	fputs("}\n", file);
}

static json_t *trace_of(const struct row *row)
{
	json_t *all = json_array();

	for (size_t mark = 0; mark < MARKS; mark++) {
		const struct series *series = &row->flow->trace->series[mark];
		json_t *points = json_array();

		for (guint i = 0; series->points && i < series->points->len; i++) {
			const struct dot *point = &g_array_index(series->points, struct dot, i);

			json_array_append_new(points, json_pack("[II]", (json_int_t)point->time,
								(json_int_t)point->psn));
		}
		json_array_append_new(all, json_pack("{sI so}", "events", whole(series->events),
						     "points", points));
	}
	return json_pack("{ss so}", "name", flow_name(row).text, "series", all);
}

void write_page_data(const struct report *report, FILE *file)
{
	const struct summary *summary = &report->summary;
	const struct timeline *timeline = &summary->analysis->timeline;
	json_t *bins = json_array(), *traces = json_array();

	for (uint32_t i = 0; i < timeline->used; i++)
		json_array_append_new(bins, json_pack("[II]", whole(timeline->bytes[i]),
						      whole(timeline->resent[i])));
	for (guint i = 0; i < summary->rows->len && json_array_size(traces) < PAGE_TRACES; i++)
		if (summary_row(summary, i)->flow->requests)
			json_array_append_new(traces, trace_of(summary_row(summary, i)));
	put_report(report, file, PAGE_FLOWS);
	put(file, ",\n \"timeline\": ",
	    json_pack("{sI so}", "width", whole(UINT64_C(1) << timeline->shift), "bins", bins));
	put(file, ",\n \"traces\": ", traces);
	fputc('}', file);
}
