// SPDX-License-Identifier: BSD-3-Clause
/* The report for a terminal of 100 columns. */
#include <string.h>

#include "common/say.h"
#include "render/output.h"

#define COLUMNS 100
#define NAME_COLUMNS 39
#define TOP_FLOWS 20

/* Lines after the first are indented by two more. */
static void wrap(FILE *file, const char *sentence, int indent)
{
	char *text = g_strdup(sentence);
	int more = 0;

	make_printable(text);
	for (const char *rest = text; *rest; more = 2) {
		const size_t room = (size_t)(COLUMNS - indent - more);
		const char *space = strlen(rest) > room ? memrchr(rest, ' ', room + 1) : NULL;
		const size_t length = space ? (size_t)(space - rest)
					    : strcspn(rest, strlen(rest) > room ? " " : "");

		fprintf(file, "%*s%.*s\n", indent + more, "", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	}
	g_free(text);
}

static void wrap_all(FILE *file, const GPtrArray *sentences, int indent)
{
	for (guint i = 0; i < sentences->len; i++)
		wrap(file, sentences->pdata[i], indent);
}

/* In five columns at most. */
static struct words scaled(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct words words;
	size_t i = 0;

	for (; value >= (i ? 999.5 : 9999.5) && i + 1 < ARRAY_SIZE(prefixes); i++)
		value /= 1000;
	snprintf(words.text, sizeof(words.text), i ? "%.3g%s" : "%.0f%s", value, prefixes[i]);
	return words;
}

static struct words quantile_text(const struct row *row, double quantile)
{
	const struct flow *flow = row->flow;
	const struct latency *latency = flow->read_latency.count > flow->ack_latency.count
						? &flow->read_latency
						: &flow->ack_latency;

	return latency->count ? duration_text(latency_quantile(latency, quantile))
			      : (struct words){ "-" };
}

static void write_flows(const struct summary *summary, FILE *file)
{
	static const char format[] = "%-*s %-4s %5s %5s %5s %5s %5s %5s %7s %7s\n";

	if (!summary->rows->len)
		return;
	fputc('\n', file);
	fprintf(file, format, NAME_COLUMNS, "Requester > responder", "Type", "Pkts", "Again",
		"NAKs", "Msgs", "Bytes", "Bit/s", "Median", "99%");
	for (guint i = 0; i < MIN(summary->rows->len, TOP_FLOWS); i++) {
		const struct row *row = summary_row(summary, i);
		const struct words name = flow_name(row);
		const bool apart = strlen(name.text) > NAME_COLUMNS;

		if (apart)
			wrap(file, name.text, 0);
		fprintf(file, format, NAME_COLUMNS, apart ? "" : name.text, row_transport(row),
			scaled((double)row->flow->requests).text, scaled((double)row->resent).text,
			scaled((double)(row->peers->sequence_naks + row->peers->rnr_naks +
					row->peers->fatal_naks))
				.text,
			scaled((double)row->completed.messages).text,
			scaled((double)row->completed.bytes).text, scaled(row_goodput(row)).text,
			quantile_text(row, 0.5).text, quantile_text(row, 0.99).text);
	}
	if (summary->rows->len > TOP_FLOWS)
		fprintf(file, "and %s, which --json lists\n",
			counted(summary->rows->len - TOP_FLOWS, "more flow").text);
}

static void write_traffic(const struct analysis *analysis, FILE *file)
{
	if (!analysis->clock.packets)
		return;
	fprintf(file, "\n%s in %s from %s:\n", counted(analysis->clock.packets, "packet").text,
		duration_text((double)analysis->clock.latest).text,
		date_text(analysis->clock.first_stamp).text);
	for (size_t i = 0; i < TRAFFICS; i++)
		if (analysis->traffic[i].messages)
			fprintf(file, "  %-12s %12ju packets %16ju bytes\n", traffic_names[i].words,
				(uintmax_t)analysis->traffic[i].messages,
				(uintmax_t)analysis->traffic[i].bytes);
}

static void write_pairs(const struct analysis *analysis, FILE *file)
{
	GPtrArray *talks = sorted_members(analysis->talks);

	fprintf(file, "\n%5s %5s %-6s %s\n", "Pkts", "Bytes", "P_Key", "From > to");
	for (guint i = 0; i < talks->len; i++) {
		const struct talk *talk = talks->pdata[i];

		fprintf(file, "%5s %5s ", scaled((double)talk->packets).text,
			scaled((double)talk->bytes).text);
		if (talk->key.number == NO_PKEY)
			fputs("-     ", file);
		else
			fprintf(file, "0x%04x", talk->key.number);
		fprintf(file, " %s > %s\n", address_text(&talk->key.from).text,
			address_text(&talk->key.to).text);
	}
	g_ptr_array_unref(talks);
}

void write_text(const struct report *report, FILE *file)
{
	if (report->audit) {
		g_autoptr(GPtrArray) violations = violation_lines(report->audit);

		wrap(file, report->audit->statement, 0);
		wrap_all(file, violations, 2);
		wrap_all(file, report->audit->doubts, 2);
		fputc('\n', file);
	}
	wrap_all(file, report->verdict.findings, 0);
	fputc('\n', file);
	wrap_all(file, report->verdict.notes, 0);
	write_flows(&report->summary, file);
	write_traffic(report->summary.analysis, file);
	if (report->pairs)
		write_pairs(report->summary.analysis, file);
}
