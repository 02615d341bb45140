// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap top */
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/watch/feed.h"
#include "cmd/watch/watch.h"
#include "render/top/panes.h"
#include "render/top/screen.h"

static const char usage[] =
	"usage: rdmacap top [-i PORT] [OPTION...] [FILTER]\n"
	"Shows a port's flows live, the worst first; ? lists the keys.\n"
	"Without a terminal it prints a table each interval.\n"
	"\n"
	"  -i PORT             the port (default: the first active one)\n"
	"  --interval SECONDS  between updates (default: 1)\n"
	"  --duration SECONDS  stop after this time\n"
	"  --by WHAT           flows (the default), peers, processes or jobs\n"
	"  --sort COLUMN       worst (the default), rate, resent, naks, marks or latency\n"
	"  --totals            totals in place of rates\n"
	"  -s BYTES, -B KIB    the snapshot length (default: 512) and the ring's size\n";

struct settings {
	struct live_request live;
	struct view view;
	uint64_t interval;
	uint64_t duration;
};

static uint32_t choice_argument(const char *option, const char *text, const char *const *names,
				uint32_t count)
{
	g_autoptr(GString) choices = g_string_new(NULL);

	for (uint32_t i = 0; i < count; i++)
		if (!strcmp(text, names[i]))
			return i;
	for (uint32_t i = 0; i < count; i++)
		g_string_append(next_item(choices, 0, i + 1 == count ? " or " : ", "), names[i]);
	misuse("%s takes %s, not \"%s\"", option, choices->str, text);
}

static void parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "interface", required_argument, NULL, 'i' },
		{ "interval", required_argument, NULL, 'I' },
		{ "duration", required_argument, NULL, 'D' },
		{ "by", required_argument, NULL, 'G' },
		{ "sort", required_argument, NULL, 'O' },
		{ "totals", no_argument, NULL, 'T' },
		{ 0 },
	};

	for (int option;
	     (option = getopt_long(argc, argv, ":h" LIVE_OPTIONS, options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'I':
			settings->interval = seconds_argument("--interval", optarg);
			break;
		case 'D':
			settings->duration = seconds_argument("--duration", optarg);
			break;
		case 'G':
			settings->view.grouping =
				choice_argument("--by", optarg, grouping_names, GROUPINGS);
			break;
		case 'O':
			settings->view.order =
				choice_argument("--sort", optarg, order_names, ORDERS);
			break;
		case 'T':
			settings->view.totals = true;
			break;
		default:
			if (!live_option(&settings->live, option, optarg))
				misuse_option(option, argv);
		}
}

/* Returns early for a scene, a key or a signal. Returns false if the terminal has gone. */
static bool await(const struct feed *feed, bool on_screen, uint64_t deadline)
{
	struct pollfd events[] = { { feed_fd(feed), POLLIN, 0 },
				   { on_screen ? STDIN_FILENO : -1, POLLIN, 0 } };
	const struct timespec timeout = timespec_of(rise(now_ns(CLOCK_MONOTONIC), deadline));

	ppoll(events, ARRAY_SIZE(events), &timeout, NULL);
	return !(events[1].revents & (POLLHUP | POLLERR));
}

/* Returns false if the output cannot be written. */
static bool watch(struct feed *feed, const struct settings *settings, bool on_screen)
{
	struct display display = { .view = settings->view };
	uint64_t due = now_ns(CLOCK_MONOTONIC) + settings->interval;
	bool last = false, written = true;

	while (!last && written) {
		struct scene *scene;

		if (on_screen)
			screen_draw(&display);
		if (!await(feed, on_screen, due) || (on_screen && !screen_read_keys(&display)))
			break;
		if (now_ns(CLOCK_MONOTONIC) >= due) {
			due = now_ns(CLOCK_MONOTONIC) + settings->interval;
			feed_ask(feed);
		}
		scene = feed_take(feed, &last);
		if (!scene)
			continue;
		scene_follow(scene, display.latest);
		display_take(&display, scene);
		if (!on_screen) {
			write_scene(scene, &display.view, stdout);
			written = !fflush(stdout) && !ferror(stdout);
		}
	}
	if (!written)
		complain("cannot write standard output: %s", strerror(errno));
	display_free(&display);
	return written;
}

int top_main(int argc, char **argv)
{
	struct settings settings = { .live.snaplen = HEADERS_SNAPLEN, .interval = NS_PER_S };
	g_autofree char *filter = NULL;
	struct coverage coverage;
	struct input *input;
	struct feed *feed;
	bool succeeded;

	parse(&settings, argc, argv);
	filter = join_arguments(argv + optind);
	settings.live.filter = filter;
	setlocale(LC_CTYPE, "");
	input = input_from_port(&settings.live, settings.duration);
	feed = feed_start(input);
	succeeded = watch(feed, &settings, screen_open(wants_colour(stdout)));
	screen_close();
	coverage = feed_stop(feed);
	if (coverage.failed)
		input_explain(input);
	live_say_counts(input_live(input)->packets, &coverage.drops);
	succeeded &= input_close(input);
	return succeeded && !coverage.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
