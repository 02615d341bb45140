// SPDX-License-Identifier: BSD-3-Clause
/* Any capture gives a report whose counts agree with each other, and whose JSON parses. */

#include "analysis/analysis.h"
#include "fuzz.h"
#include "render/output.h"

static struct analysis *analysis;
static struct audit audit;

static void take(const struct record *record)
{
	analysis_take(analysis, record, 1);
	audit_take(&audit, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct report report = { .title = "input", .audit = &audit, .pairs = true };

	struct points points;

	points_start(&points);
	analysis = analysis_new((struct analysis_options){ .traced = true, .tracked = true });
	audit_start(&audit, "10.0.0.1,10.0.0.3");
	each_record(data, size, take);
	analysis_snapshot(analysis, &(struct coverage){ .points = &points }, &report.snapshot);
	for (guint i = 0; i < report.snapshot.rows->len; i++) {
		const struct row *row = snapshot_row(&report.snapshot, i);

		assert(row_resent(row) <= row->requests);
		/* A TCP segment may hold several messages, and count as resent the first time it is
		 * seen. */
		assert(row_is_iwarp(row) ||
		       row_resent(row) + row_completed(row).messages <= row->requests);
		assert(row_completed(row).bytes <= row->sent_bytes);
		assert(row_count(row, COUNT_GAPS) <= INT64_MAX &&
		       row_count(row, COUNT_MISSED) <= INT64_MAX);
	}
	verdict_make(&report.verdict, &report.snapshot);
	audit_conclude(&audit, &report.snapshot);
	/* Writing takes far longer than all the rest. */
	if (size % 16 == 0)
		assert_report_is_text(&report);
	verdict_free(&report.verdict);
	snapshot_free(&report.snapshot);
	audit_free(&audit);
	analysis_free(analysis);
	points_free(&points);
	return 0;
}
