// SPDX-License-Identifier: BSD-3-Clause
/*
 * watcher {flows|peers|processes|jobs|json|metrics} FILE: what top or monitor makes of a recording.
 * An emulated adapter has no owners, and a file can state any.
 */
#include <locale.h>

#include "analysis/analysis.h"
#include "render/monitor/record.h"
#include "render/top/panes.h"

static void write_top(struct snapshot *snapshot, enum grouping grouping)
{
	struct verdict verdict;
	struct scene *scene;

	verdict_make(&verdict, snapshot);
	scene = scene_new(snapshot, &verdict, NS_PER_S);
	scene_follow(scene, NULL);
	write_scene(scene, &(struct view){ .grouping = grouping }, stdout);
	scene_free(scene);
	verdict_free(&verdict);
}

static void write_monitor(struct snapshot *snapshot, bool json)
{
	struct monitor_record record;
	g_autofree char *metrics = NULL;

	record_start(&record);
	record_sample(&record, snapshot, 1);
	record_end_interval(&record, 1);
	metrics = record_metrics(&record);
	if (json)
		write_record_line(&record, stdout);
	else
		fputs(metrics, stdout);
	record_free(&record);
}

int main(int argc, char **argv)
{
	struct analysis *analysis;
	enum grouping grouping = BY_FLOW;
	struct coverage coverage;
	struct snapshot snapshot;
	struct input *input;
	struct batch batch;

	if (argc != 3)
		return 2;
	setlocale(LC_CTYPE, "");
	analysis = analysis_new((struct analysis_options){ 0 });
	input = input_from_files(argv + 2, 1, NULL);
	while (input_read(input, &batch) > READ_END) {
		analysis_take(analysis, batch.records, batch.count);
		analysis_learn_owners(analysis, input);
	}
	analysis_learn_owners(analysis, input);
	coverage = input_coverage(input);
	analysis_snapshot(analysis, &coverage, &snapshot);
	while (grouping < GROUPINGS && strcmp(argv[1], grouping_names[grouping]) != 0)
		grouping++;
	if (grouping < GROUPINGS)
		write_top(&snapshot, grouping);
	else
		write_monitor(&snapshot, !strcmp(argv[1], "json"));
	snapshot_free(&snapshot);
	analysis_free(analysis);
	return !input_close(input);
}
