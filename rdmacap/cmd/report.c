// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap report */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "cmd/command.h"
#include "render/output.h"

#define EXIT_NOT_PROVEN 3
#define EXIT_VIOLATED 4
#define EXIT_INCONCLUSIVE 3
#define EXIT_TROUBLE 5

#define BATCHES_A_CLOCK_READ 1024
#define PROGRESS_NS (500 * NS_PER_MS)

static const char usage[] =
	"usage: rdmacap report [OPTION...] FILE... [FILTER]\n"
	"       rdmacap report [OPTION...] -i PORT [--duration SECONDS] [FILTER]\n"
	"Says which connection suffers, why, and who talked to whom.\n"
	"\n"
	"  -i PORT             capture on this port, until Ctrl-C\n"
	"  --duration SECONDS  or for this time\n"
	"  -s BYTES, -B KIB    with -i, the snapshot length (default: 512) and the ring's size\n"
	"  -f FILTER           the filter; or give it after the files\n"
	"  --check             exit with 0 if healthy, 3 if inconclusive, and 5 for trouble\n"
	"  --json              JSON in place of text\n"
	"  --html FILE         also write a page with charts\n"
	"  --pairs             list who talked to whom\n"
	"  --forbid A,B[,C...] assert that no two of these exchanged a packet; the exit status\n"
	"                      is 0 if that held, 3 if it is not proven, and 4 if it was "
	"violated\n";

struct settings {
	struct live_request live;
	GPtrArray *files;
	uint64_t duration;
	const char *html;
	const char *forbid;
	char *filter;
	bool check;
	bool json;
	bool pairs;
};

/* Files come first. The filter starts at the first later word that neither is nor looks like one.
 */
static void take_operands(struct settings *settings, char **words)
{
	for (; *words && !settings->live.port; words++) {
		if (settings->files->len && strcmp(*words, "-") != 0 && access(*words, F_OK) &&
		    !g_regex_match_simple("^[^\\s=]*(/|\\.(p?cap(ng)?|gz|zst|lz4|xz|bz2)$)", *words,
					  G_REGEX_RAW, 0))
			break;
		g_ptr_array_add(settings->files, *words);
	}
	settings->filter = join_arguments(words);
	if (settings->filter && settings->live.filter)
		misuse("\"%s\" is no file, and -f has given the filter", *words);
	if (settings->filter)
		settings->live.filter = settings->filter;
}

/* As in "--html *.pcap", where the page's name was forgotten. */
static bool holds_something_else(const char *path)
{
	struct stat status;
	FILE *file = stat(path, &status) || !S_ISREG(status.st_mode) ? NULL : fopen(path, "re");
	char first = '<';

	if (!file)
		return false;
	if (fscanf(file, " %c", &first) != 1)
		first = '<';
	fclose(file);
	return first != '<';
}

static void check(const struct settings *settings)
{
	if (!settings->files->len == !settings->live.port)
		misuse("give capture files, or a port with -i");
	if (settings->duration && !settings->live.port)
		misuse("--duration needs -i");
	if (settings->html && holds_something_else(settings->html))
		misuse("--html would overwrite %s, which is not a page; give another name",
		       settings->html);
}

static void parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "interface", required_argument, NULL, 'i' },
		{ "duration", required_argument, NULL, 'D' },
		{ "check", no_argument, NULL, 'K' },
		{ "json", no_argument, NULL, 'J' },
		{ "html", required_argument, NULL, 'H' },
		{ "pairs", no_argument, NULL, 'P' },
		{ "forbid", required_argument, NULL, 'F' },
		{ 0 },
	};

	for (int option;
	     (option = getopt_long(argc, argv, ":hr:f:" LIVE_OPTIONS, options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'r':
			g_ptr_array_add(settings->files, optarg);
			break;
		case 'f':
			settings->live.filter = optarg;
			break;
		case 'D':
			settings->duration = seconds_argument("--duration", optarg);
			break;
		case 'K':
			settings->check = true;
			break;
		case 'J':
			settings->json = true;
			break;
		case 'H':
			settings->html = optarg;
			break;
		case 'P':
			settings->pairs = true;
			break;
		case 'F':
			if (settings->forbid != NULL)
				misuse("give --forbid once, with commas between the addresses");
			settings->forbid = optarg;
			break;
		default:
			if (!live_option(&settings->live, option, optarg))
				misuse_option(option, argv);
		}
	take_operands(settings, argv + optind);
	check(settings);
}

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

/* Returns what the input says of itself. */
static struct coverage read_all(struct input *input, struct analysis *analysis, struct audit *audit)
{
	const bool watched = isatty(STDERR_FILENO);
	const uint64_t first_due = now_ns(CLOCK_MONOTONIC) + PROGRESS_NS;
	uint64_t due = first_due;
	enum read_result result;

	struct batch batch;

	for (uint32_t reads = 1; (result = input_read(input, &batch)) > READ_END; reads++) {
		analysis_take(analysis, batch.records, batch.count);
		analysis_learn_owners(analysis, input);
		for (uint32_t i = 0; audit && i < batch.count; i++)
			audit_take(audit, &batch.records[i]);
		if (watched && (result == READ_IDLE || reads % BATCHES_A_CLOCK_READ == 0))
			show_progress(input, analysis_packets(analysis), &due);
	}
	analysis_learn_owners(analysis, input);
	if (due != first_due)
		fputs("\r\033[K", stderr);
	return input_coverage(input);
}

static bool finish(FILE *file, const char *name)
{
	if (file && !fflush(file) && !ferror(file))
		return true;
	complain("cannot write %s: %s", name, strerror(errno));
	return false;
}

/* The page comes last, so that a live capture's result is not lost with it. */
static bool write_all(const struct settings *settings, const struct report *report)
{
	bool written;
	FILE *page;

	(settings->json ? write_json : write_text)(report, stdout);
	written = finish(stdout, "standard output");
	if (!settings->html)
		return written;
	page = fopen(settings->html, "we");
	if (page)
		write_html(report, page);
	written &= finish(page, settings->html);
	return page && !fclose(page) && written;
}

static int status_of(const struct settings *settings, const struct report *report, bool failed)
{
	const enum outcome audit = report->audit ? report->audit->outcome : AUDIT_HELD;

	if (audit == AUDIT_VIOLATED)
		return EXIT_VIOLATED;
	if (failed)
		return EXIT_FAILURE;
	if (settings->check && report->verdict.health != HEALTHY)
		return report->verdict.health == TROUBLE ? EXIT_TROUBLE : EXIT_INCONCLUSIVE;
	return audit == AUDIT_NOT_PROVEN ? EXIT_NOT_PROVEN : EXIT_SUCCESS;
}

int report_main(int argc, char **argv)
{
	struct settings settings = { .live.snaplen = HEADERS_SNAPLEN, .files = g_ptr_array_new() };
	struct report report = { 0 };
	struct audit audit = { 0 };
	struct analysis *analysis;
	struct coverage coverage;
	struct input *input;
	bool failed;

	parse(&settings, argc, argv);
	if (settings.forbid) {
		audit_start(&audit, settings.forbid);
		report.audit = &audit;
	}
	input = settings.live.port ? input_from_port(&settings.live, settings.duration)
				   : input_from_files((char **)settings.files->pdata,
						      settings.files->len, settings.live.filter);
	report.title = settings.live.port ? input_live(input)->name : settings.files->pdata[0];
	report.pairs = settings.pairs;
	if (settings.live.port)
		complain("listening on %s%s", report.title,
			 settings.duration ? "" : "; Ctrl-C gives the report");
	analysis = analysis_new(
		(struct analysis_options){ .traced = settings.html, .threaded = true });
	coverage = read_all(input, analysis, settings.forbid ? &audit : NULL);
	analysis_snapshot(analysis, &coverage, &report.snapshot);
	verdict_make(&report.verdict, &report.snapshot);
	if (settings.forbid)
		audit_conclude(&audit, &report.snapshot);
	failed = !write_all(&settings, &report) || coverage.failed;
	if (coverage.failed)
		input_explain(input);

	verdict_free(&report.verdict);
	snapshot_free(&report.snapshot);
	analysis_free(analysis);
	if (settings.forbid)
		audit_free(&audit);
	failed |= !input_close(input);
	g_ptr_array_unref(settings.files);
	g_free(settings.filter);
	return status_of(&settings, &report, failed);
}
