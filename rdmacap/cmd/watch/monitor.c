// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap monitor */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cmd/command.h"
#include "cmd/watch/watch.h"
#include "cmd/watch/watcher.h"

#define DEFAULT_INTERVAL_NS (60 * NS_PER_S)
#define DEFAULT_SAMPLE_NS NS_PER_S

static const char usage[] =
	"usage: rdmacap monitor [-i PORT] [OPTION...] [FILTER]\n"
	"Reads a port's counters, samples its packets, and prints a line of JSON each interval.\n"
	"\n"
	"  -i PORT             the port (default: the first active one)\n"
	"  --interval SECONDS  between lines (default: 60)\n"
	"  --sample SECONDS    sniff for this long in each interval (default: 1); 0 for never\n"
	"  --sniff             sniff even an mlx5 InfiniBand port, which shuts out other captures\n"
	"  --prometheus FILE   also replace this file, for node_exporter's textfile collector\n"
	"  -c COUNT            stop after this many intervals\n"
	"  -s BYTES, -B KIB    the snapshot length (default: 512) and the ring's size\n";

struct settings {
	struct live_request live;
	uint64_t interval;
	uint64_t sample;
	uint64_t count;
	const char *prometheus;
	bool sample_given;
	bool sniff;
};

static void check(struct settings *settings)
{
	struct stat status;

	if (!settings->sample_given)
		settings->sample = MIN(DEFAULT_SAMPLE_NS, settings->interval);
	if (settings->sample > settings->interval)
		misuse("--sample cannot be longer than --interval");
	if (settings->sniff && !settings->sample)
		misuse("--sniff needs a --sample of more than 0");
	if (settings->prometheus && !lstat(settings->prometheus, &status) &&
	    !S_ISREG(status.st_mode))
		misuse("--prometheus would replace %s, which is not a regular file; give a name "
		       "such as rdmacap.prom",
		       settings->prometheus);
}

static void parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "interface", required_argument, NULL, 'i' },
		{ "interval", required_argument, NULL, 'I' },
		{ "sample", required_argument, NULL, 'S' },
		{ "sniff", no_argument, NULL, 'N' },
		{ "prometheus", required_argument, NULL, 'P' },
		{ 0 },
	};

	for (int option;
	     (option = getopt_long(argc, argv, ":hc:" LIVE_OPTIONS, options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'I':
			settings->interval = seconds_argument("--interval", optarg);
			break;
		case 'S':
			settings->sample =
				strcmp(optarg, "0") != 0 ? seconds_argument("--sample", optarg) : 0;
			settings->sample_given = true;
			break;
		case 'N':
			settings->sniff = true;
			break;
		case 'P':
			settings->prometheus = optarg;
			break;
		case 'c':
			settings->count = number_argument("-c", optarg, 1, UINT32_MAX);
			break;
		default:
			if (!live_option(&settings->live, option, optarg))
				misuse_option(option, argv);
		}
	check(settings);
}

/* By a rename, from a name that does not end in ".prom", so that no scrape sees half a file. */
static bool publish(const char *path, const struct monitor_record *record)
{
	g_autofree char *metrics = path ? record_metrics(record) : NULL;
	g_autoptr(GError) error = NULL;

	if (!path || g_file_set_contents(path, metrics, -1, &error))
		return true;
	complain("cannot replace %s: %s", path, error->message);
	return false;
}

/* Returns false if the lines cannot be written. A file that cannot is tried again. */
static bool watch(struct watcher *watcher, const struct settings *settings)
{
	uint64_t began = now_ns(CLOCK_MONOTONIC), due = began;

	for (uint64_t done = 0; !live_interruptions && done < settings->count; done++) {
		uint64_t ended;

		/* Intervals keep their beat, but those that a suspension missed are not made up. */
		due = (began - due < settings->interval ? due : began) + settings->interval;
		record_begin_interval(&watcher->record);
		if (settings->sample)
			watcher_sample(watcher, settings->sample);
		else
			watcher->record.not_sampled = g_strdup("--sample is 0");
		live_sleep_until(due);
		watcher_read_counters(watcher);
		ended = now_ns(CLOCK_MONOTONIC);
		record_end_interval(&watcher->record, (double)(ended - began) / 1e9);
		began = ended;
		publish(settings->prometheus, &watcher->record);
		write_record_line(&watcher->record, stdout);
		if (fflush(stdout) || ferror(stdout)) {
			complain("cannot write standard output: %s", strerror(errno));
			return false;
		}
	}
	return true;
}

int monitor_main(int argc, char **argv)
{
	struct settings settings = { .live = { .snaplen = HEADERS_SNAPLEN, .no_counters = true },
				     .interval = DEFAULT_INTERVAL_NS,
				     .count = UINT64_MAX };
	g_autofree char *filter = NULL, *port = NULL;
	struct watcher watcher;
	bool succeeded;

	parse(&settings, argc, argv);
	filter = join_arguments(argv + optind);
	settings.live.filter = filter;
	port = live_name(settings.live.port);
	settings.live.port = port;
	watcher = (struct watcher){ settings.live, .sniffs_infiniband = settings.sniff };
	live_catch_signals();
	/* A reader that leaves must not cost the file its last update. */
	signal(SIGPIPE, SIG_IGN);
	watcher_start(&watcher);
	succeeded = publish(settings.prometheus, &watcher.record);
	if (succeeded) {
		succeeded = watch(&watcher, &settings);
		watcher.record.running = false;
		succeeded &= publish(settings.prometheus, &watcher.record);
	}
	succeeded &= !watcher.left_armed;
	watcher_free(&watcher);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
