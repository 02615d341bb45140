// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap extract */
#include "cmd/extract/extract.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/extract/copying.h"
#include "cmd/reading.h"
#include "cmd/reporting.h"

#define LONGEST_SHIFT 1e18

static const char usage[] =
	"usage: rdmacap extract FILE... -w OUT [OPTION...] [FILTER]\n"
	"Writes pcapng for Wireshark, with a comment on each notable packet.\n"
	"\n"
	"  -w OUT              - is standard output; a name that ends in .zst or .lz4 is "
	"compressed\n"
	"  --finding N         keep the flow of the report's Nth finding, and its handshake\n"
	"  --around SECONDS    keep the time this near that finding, or else the first\n"
	"  --scrub             make it safe to share: no payload, keys, names or real addresses\n"
	"  -f FILTER           keep what matches; or give it after the files\n";

struct settings {
	struct operands operands;
	const char *path;
	uint64_t finding; /* from 1, or 0 */
	uint64_t around;
	bool scrub;
	GPtrArray *spools; /* the names of the pipes' copies */
};

static bool is_same_file(const char *a, const char *b)
{
	struct stat of_a, of_b;

	return !stat(a, &of_a) && !stat(b, &of_b) && of_a.st_dev == of_b.st_dev &&
	       of_a.st_ino == of_b.st_ino;
}

static void check(const struct settings *settings)
{
	const GPtrArray *files = settings->operands.files;
	g_autofree char *folder = g_path_get_dirname(settings->path ?: "");

	if (!files->len)
		misuse("give capture files");
	if (!settings->path || !*settings->path)
		misuse("name the new file with -w");
	if (!strcmp(settings->path, "-") && isatty(STDOUT_FILENO))
		misuse("-w - would write a capture file to this terminal; pipe it into a program");
	for (guint i = 0; strcmp(settings->path, "-") != 0 && i < files->len; i++) {
		if (is_same_file(strcmp(files->pdata[i], "-") ? files->pdata[i] : "/dev/stdin",
				 settings->path))
			misuse("-w would overwrite %s, which is being read; give another name",
			       settings->path);
		if (is_same_file(files->pdata[i], folder))
			misuse("-w would put the new file among the captures in %s, which are "
			       "being read; put it elsewhere",
			       folder);
	}
}

static void parse(struct settings *settings, int argc, char **argv)
{
	enum {
		FINDING = 256,
		AROUND,
		SCRUB
	};
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "finding", required_argument, NULL, FINDING },
		{ "around", required_argument, NULL, AROUND },
		{ "scrub", no_argument, NULL, SCRUB },
		{ 0 },
	};

	for (int option;
	     (option = getopt_long(argc, argv, ":hw:" OPERAND_OPTIONS, options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'w':
			settings->path = optarg;
			break;
		case FINDING:
			settings->finding = number_argument("--finding", optarg, 1, UINT32_MAX);
			break;
		case AROUND:
			settings->around = seconds_argument("--around", optarg);
			break;
		case SCRUB:
			settings->scrub = true;
			break;
		default:
			if (!operand_option(&settings->operands, option, optarg))
				misuse_option(option, argv);
		}
	take_operands(&settings->operands, argv + optind, true);
	check(settings);
}

/* A pipe can be read only once. Its copy has no name, so nothing is left behind. */
static char *spool(const char *name)
{
	FILE *pipe = strcmp(name, "-") ? fopen(name, "re") : stdin;
	const int fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char bytes[64 * KIB];

	if (!pipe)
		die("%s: %s", name, strerror(errno));
	for (size_t size; (size = fread(bytes, 1, sizeof(bytes), pipe));)
		if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
			die("cannot keep a copy of %s in %s; set TMPDIR to a folder with room, or "
			    "give a file",
			    name, g_get_tmp_dir());
	if (ferror(pipe))
		die("cannot read %s: %s", name, strerror(errno));
	fclose(pipe);
	return g_strdup_printf("/dev/fd/%d", fd);
}

static void spool_pipes(struct settings *settings)
{
	GPtrArray *files = settings->operands.files;

	for (guint i = 0; i < files->len; i++) {
		struct stat status;

		if (strcmp(files->pdata[i], "-") != 0 &&
		    (stat(files->pdata[i], &status) || S_ISREG(status.st_mode) ||
		     S_ISDIR(status.st_mode)))
			continue;
		files->pdata[i] = spool(files->pdata[i]);
		g_ptr_array_add(settings->spools, files->pdata[i]);
	}
}

/* The first reading, which is the report's. Of that, it keeps what the second needs. */
struct survey {
	struct points points;
	struct forecast *forecasts;
	GHashTable *by_origin;
	struct choice choice;
	GString *description;
};

static void forecast_points(struct survey *survey, const struct snapshot *snapshot)
{
	const struct points *points = snapshot->coverage.points;
	const struct point *first_apart = NULL;
	uint32_t apart = 0;

	survey->forecasts = g_new0(struct forecast, points->all->len);
	survey->by_origin = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (uint32_t i = 0; i < points->all->len; i++) {
		const struct site *site = snapshot_site(snapshot, i);
		const GPtrArray *parts = points_at(points, i)->parts;
		const int64_t offset =
			site && site->has_clock
				? (int64_t)CLAMP(site->clock_offset, -LONGEST_SHIFT, LONGEST_SHIFT)
				: 0;

		survey->forecasts[i].point = i;
		if (site && site->has_clock)
			survey->forecasts[i].retiming =
				(struct retiming){ snapshot->totals.clock.first_stamp +
							   (uint64_t)site->start + (uint64_t)offset,
						   -offset,
						   site->clock_drift / (1 + site->clock_drift) };
		else if (site && snapshot_packets_at(snapshot, i) && i && !apart++)
			first_apart = points_at(points, i);
		points_copy_parts(&survey->points, i, points_at(points, i));
		for (guint j = 0; j < parts->len; j++)
			g_hash_table_insert(
				survey->by_origin,
				origin_key(&((const struct part *)parts->pdata[j])->origin),
				&survey->forecasts[i]);
	}
	if (apart == 1)
		complain("%s shares no packets with the first point, so it keeps its own clock",
			 point_name(first_apart).text);
	else if (apart)
		complain("%u points, such as %s, share no packets with the first, so they keep "
			 "their own clocks",
			 apart, point_name(first_apart).text);
	points_settle(&survey->points);
}

static void choose_finding(struct survey *survey, const struct settings *settings,
			   const struct report *report)
{
	const GArray *findings = report->verdict.findings;
	const uint64_t number = settings->finding ?: 1;
	const struct finding *finding;
	uint64_t time;

	if (number > findings->len)
		die("there is no finding %ju: the report on these files has %s", (uintmax_t)number,
		    counted(findings->len, "finding").text);
	finding = &g_array_index(findings, struct finding, number - 1);
	g_string_append_printf(survey->description, "\nfinding: %ju (%s)", (uintmax_t)number,
			       finding_names[finding->kind]);
	if (settings->finding)
		choice_of_finding(&survey->choice, &report->snapshot, finding);
	if (!settings->around)
		return;
	if (!finding->at.frame)
		die("finding %ju has no packet, and so no time; leave --around out",
		    (uintmax_t)number);
	time = report->snapshot.totals.clock.first_stamp + (uint64_t)finding->at.time;
	survey->choice.by_time = true;
	survey->choice.jumps = report->snapshot.totals.clock.jumps && !report->snapshot.sites;
	survey->choice.since = time - MIN(time, settings->around);
	survey->choice.until = time + settings->around;
	g_string_append_printf(survey->description, "\naround: %s",
			       duration_text((double)settings->around).text);
}

static void take_survey(struct survey *survey, const struct settings *settings)
{
	struct reading reading = { .files = settings->operands.files };
	struct report report = { 0 };

	reading_run(&reading);
	report_conclude(&report, reading.snapshots, &reading.coverage);
	forecast_points(survey, &report.snapshot);
	if (settings->finding || settings->around)
		choose_finding(survey, settings, &report);
	report_free(&report, reading.snapshots);
	reading_close(&reading);
}

static struct input *open_input(const struct settings *settings, const struct survey *survey,
				struct batch *first)
{
	const GPtrArray *files = settings->operands.files;
	struct input *input = input_for_copying((char **)files->pdata, files->len,
						settings->operands.filter, survey->by_origin);
	const bool single = input_is_single(input);

	input_keep_rejected(input);
	input_read(input, first);
	if (survey->by_origin || (single && input_points(input)->all->len <= 1))
		return input;
	input_close(input);
	return NULL;
}

static bool extract(const struct settings *settings, struct survey *survey,
		    struct scrubber *scrubber)
{
	struct batch first;
	struct input *input =
		settings->finding || settings->around ? NULL : open_input(settings, survey, &first);
	const struct choice *choice = &survey->choice;
	struct copied copied;

	/* All of one point needs no first reading. */
	if (!input) {
		take_survey(survey, settings);
		input = open_input(settings, survey, &first);
	}
	copied = copy_packets(
		input, &first, &survey->choice,
		&(struct excerpt_plan){ settings->path, survey->description->str,
					settings->operands.filter, scrubber,
					survey->by_origin ? &survey->points : input_points(input),
					survey->forecasts, choice->since,
					choice->by_time ? choice->until : UINT64_MAX });
	if (copied.failed)
		input_explain(input);
	input_close(input);
	if (scrubber) {
		complain("the real addresses and their stand-ins, which are not in the file:");
		scrubber_show_mapping(scrubber, stderr);
	}
	complain("wrote %ju of %s, %ju with a comment", (uintmax_t)copied.written,
		 counted(copied.read, "packet").text, (uintmax_t)copied.commented);
	return !copied.failed;
}

int extract_main(int argc, char **argv)
{
	struct settings settings = { .operands.files = g_ptr_array_new(),
				     .spools = g_ptr_array_new_with_free_func(g_free) };
	struct survey survey = {
		.description = g_string_new(
			"A selection that rdmacap extract made from another capture.")
	};
	struct scrubber *scrubber;
	bool done;

	parse(&settings, argc, argv);
	spool_pipes(&settings);
	points_start(&survey.points);
	scrubber = settings.scrub ? scrubber_new() : NULL;
	if (scrubber)
		g_string_append(survey.description,
				"\nscrubbed: it has no payload, and its addresses are stand-ins");
	done = extract(&settings, &survey, scrubber);
	g_clear_pointer(&scrubber, scrubber_free);
	g_clear_pointer(&survey.by_origin, g_hash_table_unref);
	g_free(survey.forecasts);
	points_free(&survey.points);
	choice_free(&survey.choice);
	g_string_free(survey.description, true);
	g_ptr_array_unref(settings.spools);
	operands_free(&settings.operands);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
