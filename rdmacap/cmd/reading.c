// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/reading.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/command.h"

#define BATCHES_A_CLOCK_READ 1024
#define PROGRESS_NS (500 * NS_PER_MS)

static void show_progress(const struct input *input, uint64_t packets, uint64_t *due)
{
	const uint64_t now = now_ns(CLOCK_MONOTONIC);
	const double done = input_progress(input);

	if (now < *due)
		return;
	*due = now + PROGRESS_NS;
	fprintf(stderr, "\r\033[K%ju packets", (uintmax_t)packets);
	if (done >= 0)
		fprintf(stderr, ", %.0f%%", 100 * MIN(done, 1));
}

struct coverage read_all(struct input *input, struct study *study, struct audit *audit)
{
	const bool watched = isatty(STDERR_FILENO);
	const uint64_t first_due = now_ns(CLOCK_MONOTONIC) + PROGRESS_NS;
	uint64_t due = first_due, packets = 0;
	enum read_result result;
	struct batch batch;

	for (uint32_t reads = 1; (result = input_read(input, &batch)) > READ_END; reads++) {
		for (uint32_t i = 0; audit && i < batch.count; i++)
			audit_take(audit, &batch.records[i]);
		study_take(study, &batch);
		packets += batch.count;
		if (watched && (result == READ_IDLE || reads % BATCHES_A_CLOCK_READ == 0))
			show_progress(input, packets, &due);
	}
	batch.count = 0;
	study_take(study, &batch);
	if (due != first_due)
		fputs("\r\033[K", stderr);
	return input_coverage(input);
}

static bool looks_like_file(const char *word)
{
	return !strcmp(word, "-") || !access(word, F_OK) ||
	       g_regex_match_simple("^[^\\s=]*(/|\\.(p?cap(ng)?|gz|zst|lz4|xz|bz2)$)", word,
				    G_REGEX_RAW, 0);
}

bool operand_option(struct operands *operands, int option, char *value)
{
	if (option == 'r') {
		g_ptr_array_add(operands->files, value);
	} else if (option == 'f') {
		g_free(operands->filter);
		operands->filter = g_strdup(value);
	}
	return option == 'r' || option == 'f';
}

void take_operands(struct operands *operands, char **words, bool wants_files)
{
	for (; wants_files && *words && (!operands->files->len || looks_like_file(*words)); words++)
		g_ptr_array_add(operands->files, *words);
	if (*words && operands->filter)
		misuse("\"%s\" is no file, and -f has given the filter", *words);
	if (*words)
		operands->filter = join_arguments(words);
}

void operands_free(struct operands *operands)
{
	g_ptr_array_unref(operands->files);
	g_free(operands->filter);
}

static void read_once(struct reading *reading, bool tracked)
{
	struct audit *audit =
		reading->forbid ? audit_start(&reading->audit, reading->forbid) : NULL;

	reading->input = reading->files ? input_from_files((char **)reading->files->pdata,
							   reading->files->len, reading->filter)
					: input_from_port(reading->live, reading->duration);
	reading->study =
		study_new(reading->input, (struct analysis_options){ .traced = reading->traced,
								     .tracked = tracked,
								     .threaded = true });
	if (!reading->files)
		complain("listening on %s%s", input_live(reading->input)->name,
			 reading->duration ? "" : "; Ctrl-C gives the report");
	reading->coverage = read_all(reading->input, reading->study, audit);
}

void reading_run(struct reading *reading)
{
	read_once(reading, false);
	if (study_was_surprised(reading->study)) {
		reading_close(reading);
		read_once(reading, true);
	}
	reading->snapshots = study_end(reading->study, &reading->coverage);
}

bool reading_close(struct reading *reading)
{
	study_free(reading->study);
	if (reading->forbid)
		audit_free(&reading->audit);
	return input_close(reading->input);
}
