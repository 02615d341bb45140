// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap print */
#include <getopt.h>
#include <stdlib.h>

#include "capture/input.h"
#include "cmd/command.h"
#include "render/packet/describe.h"
#include "render/packet/stamp.h"

static const char usage[] =
	"usage: rdmacap print [-i PORT | -r FILE] [OPTION...] [FILTER]\n"
	"Prints one line a packet.\n"
	"\n"
	"  -i PORT    capture on this port (default: the first active one)\n"
	"  -r FILE    read pcap or pcapng, compressed or not, or a directory; - is standard input\n"
	"  -c N       stop after N packets\n"
	"  -v         add the VLAN, DSCP, P_Key and the ICRC's verdict\n"
	"  -t         no time; -tt seconds since 1970; -ttt since the last packet;\n"
	"             -tttt with the date; -ttttt since the first packet\n"
	"  --nano     nanoseconds in place of microseconds\n"
	"  -s BYTES   with -i, the snapshot length (default: 512, or all with -v)\n"
	"  -B KIB     with -i, raise the ring's size\n"
	"\n"
	"FILTER is tcpdump's, with these words too: rdma, and rdma followed by\n"
	"qp N, op NAME|N, nak, rnr, cnp, ecn, cm, psn N, pkey N, sl N or [src|dst] lid N.\n";

struct settings {
	struct live_request live;
	char *file;
	uint32_t files;
	uint64_t count;
	bool verbose;
	struct stamp stamp;
};

static bool is_nano(const char *precision)
{
	if (strcmp(precision, "nano") != 0 && strcmp(precision, "micro") != 0)
		misuse("--time-stamp-precision takes micro or nano");
	return *precision == 'n';
}

static void parse(struct settings *settings, int argc, char **argv)
{
	enum {
		NANO = 256,
		MICRO,
		PRECISION
	};
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "interface", required_argument, NULL, 'i' },
		{ "nano", no_argument, NULL, NANO },
		{ "micro", no_argument, NULL, MICRO },
		{ "time-stamp-precision", required_argument, NULL, PRECISION },
		{ 0 },
	};

	settings->live.snaplen = UINT32_MAX;
	settings->live.packets_only = true;
	for (int option;
	     (option = getopt_long(argc, argv, ":hr:c:vtnl" LIVE_OPTIONS, options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'r':
			if (settings->files++)
				misuse("-r takes one file; join several with mergecap");
			settings->file = optarg;
			break;
		case 'c':
			settings->count = number_argument("-c", optarg, 1, INT64_MAX);
			break;
		case 'v':
			settings->verbose = true;
			break;
		case 't':
			if (++settings->stamp.style == STAMP_STYLES)
				misuse("-t can be given five times at most");
			break;

		case PRECISION:
			settings->stamp.nano = is_nano(optarg);
			break;
		case NANO:
		case MICRO:
			settings->stamp.nano = option == NANO;
			break;
		case 'n': /* tcpdump's flags for what this always does */
		case 'l':
			break;
		default:
			if (!live_option(&settings->live, option, optarg))
				misuse_option(option, argv);
		}
	if (settings->file && settings->live.port)
		misuse("give -i or -r, not both");
	if (settings->live.snaplen == UINT32_MAX)
		settings->live.snaplen = settings->verbose ? 0 : HEADERS_SNAPLEN;
}

int print_main(int argc, char **argv)
{
	static struct printer printer;
	struct line *line = &printer.line;
	struct settings settings = { .count = UINT64_MAX };
	enum read_result result = READ_END;
	struct batch batch;
	struct input *input;
	uint64_t printed = 0;
	char *filter;

	parse(&settings, argc, argv);
	settings.live.filter = filter = join_arguments(argv + optind);
	input = settings.file ? input_from_files(&settings.file, 1, filter)
			      : input_from_port(&settings.live, 0);
	if (!settings.file)
		complain("listening on %s", input_live(input)->name);
	setvbuf(stdout, NULL, _IONBF, 0);
	printer.verbose = settings.verbose;
	line->at = line->buffer;
	line->colour = wants_colour(stdout);
	while (printed < settings.count && (result = input_read(input, &batch)) > READ_END) {
		if (result == READ_IDLE)
			line_flush(line);
		batch.count = (uint32_t)MIN(batch.count, settings.count - printed);
		printed += batch.count;
		EACH_RECORD(record, &batch) {
			line_reserve(line);
			put_stamp(line, &settings.stamp, record->time);
			describe(&printer, record);
			put(line, "\n");
		}
	}
	line_flush(line);
	if (result == READ_FAILED)
		input_explain(input);
	if (!settings.file) {
		const struct coverage coverage = input_coverage(input);

		live_say_counts(printed, &coverage.drops);
	}
	g_free(filter);
	return !input_close(input) || result == READ_FAILED;
}
