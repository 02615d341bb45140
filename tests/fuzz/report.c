// SPDX-License-Identifier: BSD-3-Clause
/* Any capture gives a report whose counts agree with each other, and whose JSON parses. */
#include <jansson.h>

#include "fuzz.h"
#include "render/output.h"

static struct analysis analysis;
static struct audit audit;

static void take(const struct record *record)
{
	struct wire_packet packet;

	wire_decode(record->link, record->bytes, &packet);
	analysis_take(&analysis, record, &packet);
	audit_take(&audit, record);
}

static void write_out(const struct report *report)
{
	size_t size;
	char *text;
	FILE *file = open_memstream(&text, &size);
	json_t *parsed;

	write_page_data(report, file);
	fflush(file);
	parsed = json_loadb(text, size, 0, NULL);
	assert(parsed);
	json_decref(parsed);
	write_text(report, file);
	fclose(file);
	assert(!memchr(text, '\033', size));
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct report report = { .title = "input", .audit = &audit, .pairs = true };

	analysis_start(&analysis, true);
	audit_start(&audit, "10.0.0.1,10.0.0.3");
	each_record(data, size, take);
	summary_make(&report.summary, &analysis);
	for (guint i = 0; i < report.summary.rows->len; i++) {
		const struct row *row = summary_row(&report.summary, i);

		assert(row->resent + row->completed.messages <= row->flow->requests);
		assert(row->completed.bytes <= row->sent_bytes);
		assert(row->gaps <= INT64_MAX && row->missed <= INT64_MAX);
	}
	verdict_make(&report.verdict, &report.summary);
	audit_conclude(&audit, &report.summary);
	/* Writing takes far longer than all the rest. */
	if (size % 16 == 0)
		write_out(&report);
	verdict_free(&report.verdict);
	g_array_unref(report.summary.rows);
	audit_free(&audit);
	analysis_free(&analysis);
	return 0;
}
