// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap report */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/reading.h"
#include "cmd/reporting.h"

static const char usage[] =
	"usage: rdmacap report [OPTION...] FILE... [FILTER]\n"
	"       rdmacap report [OPTION...] -i PORT [--duration SECONDS] [FILTER]\n"
	"Says which connection suffers, why, and who talked to whom. Files from several points "
	"are\n"
	"compared: what was lost between them, and which host, pair or path to suspect.\n"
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
	struct operands operands;
	uint64_t duration;
	struct report_form form;
	const char *forbid;
};

static void check(const struct settings *settings)
{
	if (!settings->operands.files->len == !settings->live.port)
		misuse("give capture files, or a port with -i");
	if (settings->duration && !settings->live.port)
		misuse("--duration needs -i");
}

static void parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "interface", required_argument, NULL, 'i' },
		{ "duration", required_argument, NULL, 'D' },
		FORM_OPTIONS,
		{ "forbid", required_argument, NULL, 'F' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":h" OPERAND_OPTIONS LIVE_OPTIONS,
					       options, NULL)) != -1;)
		switch (option) {
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'D':
			settings->duration = seconds_argument("--duration", optarg);
			break;
		case 'F':
			if (settings->forbid != NULL)
				misuse("give --forbid once, with commas between the addresses");
			settings->forbid = optarg;
			break;
		default:
			if (!operand_option(&settings->operands, option, optarg) &&
			    !form_option(&settings->form, option, optarg) &&
			    !live_option(&settings->live, option, optarg))
				misuse_option(option, argv);
		}
	take_operands(&settings->operands, argv + optind, !settings->live.port);
	settings->live.filter = settings->operands.filter;
	check(settings);
}

int report_main(int argc, char **argv)
{
	struct settings settings = { .live.snaplen = HEADERS_SNAPLEN,
				     .operands.files = g_ptr_array_new() };
	struct report report = { 0 };
	struct reading reading;
	int status;

	parse(&settings, argc, argv);
	reading = (struct reading){ settings.live.port ? NULL : settings.operands.files,
				    &settings.live,
				    settings.duration,
				    settings.operands.filter,
				    settings.forbid,
				    .traced = settings.form.html };
	reading_run(&reading);
	report.title = reading.files ? reading.files->pdata[0] : input_live(reading.input)->name;
	report_conclude(&report, reading.snapshots, &reading.coverage);
	if (settings.forbid) {
		audit_conclude(&reading.audit, &report.snapshot);
		report.audit = &reading.audit;
	}
	status = report_write(&report, &settings.form);
	if (reading.coverage.failed)
		input_explain(reading.input);
	report_free(&report, reading.snapshots);
	if (!reading_close(&reading) && status != EXIT_VIOLATED)
		status = EXIT_FAILURE;
	operands_free(&settings.operands);
	return status;
}
