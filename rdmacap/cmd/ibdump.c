// SPDX-License-Identifier: BSD-3-Clause
/* ibdump's command line and output, on the same recorder. */
#include <getopt.h>
#include <stdlib.h>

#include "capture/recorder/recording.h"
#include "cmd/command.h"

/* What one packet takes of a plain ring, at most. */
#define SLOT_BYTES 10304U
#define MAX_LOG_BURST 24

static const char usage[] =
	"usage: ibdump [OPTION...]\n"
	"Records a port to a classic pcap file. rdmacap dump does more.\n"
	"\n"
	"  -d, --ib-dev DEVICE       default: the first active one\n"
	"  -i, --ib-port NUMBER      default: 1\n"
	"  -w, --write FILE          default: sniffer.pcap; - is standard output\n"
	"  -o, --output FILE         the same\n"
	"  -b, --max-burst N         make the ring hold at least 2^N packets\n"
	"  -s, --silent              show no summary or progress\n"
	"  -M, --mem-mode BYTES      capture this much into memory, then write it\n"
	"  -p, --writer-thread BYTES keep twice this between the ring and the disk\n"
	"  -T, --conti               has no effect: huge pages are always asked for\n"
	"  -j, --jumbo-mtu           has no effect: jumbo frames always fit\n"
	"  -m, --mst-dev DEVICE      has no effect: the adapter is found from -d\n"
	"      --erf 0|1             InfiniBand is always written in ERF, and Ethernet never\n"
	"      --decap               strip a switch's mirror headers\n";

#define ERF_AS_SUITS 2

static uint64_t port_number = 1, with_erf = ERF_AS_SUITS;
static bool silent;

static void announce(const struct recording *recording, const struct live *live)
{
	const char *device = strchr(live->name, ':') + 1;

	if (with_erf != ERF_AS_SUITS && with_erf != (live->link == DLT_ERF))
		complain("warning: --erf %ju has no effect: InfiniBand is always written in ERF, "
			 "and Ethernet never",
			 (uintmax_t)with_erf);
	if (silent)
		return;
	printf("Initiating resources ...\n"
	       " ------------------------------------------------\n"
	       " Device                         : \"%.*s\"\n"
	       " Physical port                  : %ju\n"
	       " Link layer                     : %s\n"
	       " Dump file                      : %s\n"
	       " ------------------------------------------------\n"
	       "\nReady to capture (Press ^c to stop):\n",
	       (int)strcspn(device, ":,"), device, (uintmax_t)port_number,
	       live->link == DLT_EN10MB ? "Ethernet" : "Infiniband", recording->path);
	fflush(stdout);
}

static void show(const struct recording *recording, const struct progress *progress, bool last)
{
	printf("\rCaptured: %8ju packets, %8ju", (uintmax_t)progress->packets,
	       (uintmax_t)progress->bytes);
	if (recording->hold_bytes)
		printf("/%ju", (uintmax_t)recording->hold_bytes);
	printf(" bytes%s", last ? "\n" : "");
	fflush(stdout);
}

static void conclude(const struct progress *progress)
{
	fprintf(stderr, "\nCaptured: %8ju packets, %8ju bytes\n", (uintmax_t)progress->packets,
		(uintmax_t)progress->bytes);
}

int ibdump_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ib-dev", required_argument, NULL, 'd' },
		{ "ib-port", required_argument, NULL, 'i' },
		{ "write", required_argument, NULL, 'w' },
		{ "output", required_argument, NULL, 'o' },
		{ "max-burst", required_argument, NULL, 'b' },
		{ "silent", no_argument, NULL, 's' },
		{ "mem-mode", required_argument, NULL, 'M' },
		{ "writer-thread", required_argument, NULL, 'p' },
		{ "conti", no_argument, NULL, 'T' },
		{ "decap", no_argument, NULL, 'E' },
		{ "jumbo-mtu", no_argument, NULL, 'j' },
		{ "mst-dev", required_argument, NULL, 'm' },
		{ "erf", required_argument, NULL, 'e' },
		{ "direction", required_argument, NULL, 'I' },
		{ "src_qp", required_argument, NULL, 'q' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	struct recording recording = { .path = "sniffer.pcap",
				       .literal_path = true,
				       .format = FORMAT_PCAP_MICRO,
				       .memory = DEFAULT_MEMORY,
				       .announce = announce,
				       .conclude = conclude };
	bool decap = false;
	const char *device = NULL;
	char *first, *port, number[32] = "";
	int status;

	for (int option; (option = getopt_long(argc, argv, ":d:i:w:o:b:sM:p:TEhvjm:I:q:", options,
					       NULL)) != -1;)
		switch (option) {
		case 'd':
			device = optarg;
			break;
		case 'i':
			port_number = number_argument("-i (here, the port's number)", optarg, 1,
						      UINT8_MAX);
			break;
		case 'w':
		case 'o':
			recording.path = optarg;
			break;
		case 'b':
			recording.live.buffer_kib =
				(uint32_t)MIN(howmany((uint64_t)SLOT_BYTES << number_argument(
							      "-b", optarg, 0, MAX_LOG_BURST),
						      KIB),
					      MAX_BUFFER_KIB);
			break;
		case 'M':
			recording.hold_bytes = size_argument("-M", optarg, 1, MAX_MEMORY);
			break;
		case 'p':
			recording.memory =
				MAX(2 * size_argument("-p", optarg, 1, MAX_MEMORY), DEFAULT_MEMORY);
			break;
		case 's':
			silent = true;
			break;
		case 'E':
			decap = true;
			break;
		case 'e':
			with_erf = number_argument("--erf", optarg, 0, 1);
			break;
		case 'I':
		case 'q':
			misuse("ibdump ignores -%c on ConnectX-4 and later; use rdmacap dump with "
			       "a filter, such as \"rdma src lid N\" or \"rdma qp N\"",
			       option);
		case 'T':
		case 'j':
		case 'm':
			break;
		case 'h':
		case 'v':
			return fputs(option == 'h' ? usage
						   : "ibdump, as rdmacap " VERSION " provides it\n",
				     stdout) < 0;
		default:
			misuse_option(option, argv);
		}
	if (optind < argc)
		misuse("\"%s\" is not an option; for a filter, use rdmacap dump", argv[optind]);
	silent |= !strcmp(recording.path, "-");
	recording.show = silent ? NULL : show;
	first = live_name(device);
	device = strchr(first, ':') + 1;
	/* An interface's name, which this also takes, has no port number. */
	if (port_number > 1)
		snprintf(number, sizeof(number), ":%ju", (uintmax_t)port_number);
	port = g_strdup_printf("%.*s%s%s", (int)strcspn(device, ":"), device, number,
			       decap ? ",decap" : "");
	recording.live.port = port;
	status = record(&recording);
	g_free(port);
	g_free(first);
	return status;
}
