// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap doctor */
#include "cmd/doctor/doctor.h"

#include <getopt.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/engine.h"
#include "capture/live.h"
#include "cmd/command.h"
#include "cmd/programs.h"

/* The default ring with its queues, rounded up. */
#define RING_MIB 170

static const char usage[] = "usage: rdmacap doctor [PORT]\n"
			    "       rdmacap doctor --selftest PORT\n"
			    "Checks what stands between you and a capture, and changes nothing. "
			    "The exit status is 0 if a\n"
			    "capture will work. --selftest captures the port's traffic for a few "
			    "seconds, and checks that.\n";

struct tally {
	uint32_t usable;
	uint32_t unusable;
	bool locks_memory;
};

static void show_roce(const struct sniffer_facts *port)
{
	g_autofree char *device = g_strconcat("pci/", port->pci, NULL);
	g_autofree char *shown = output_of((const char *[]){ "devlink", "dev", "param", "show",
							     device, "name", "enable_roce", NULL },
					   true);
	const bool on = shown && strstr(shown, "driverinit value true");

	if (!shown)
		finding(GRADE_NOTE, "%s: enable_roce is unknown without devlink; install iproute2",
			port->name);
	else if (!on && !strstr(shown, "driverinit value false"))
		finding(GRADE_NOTE,
			"%s: enable_roce is unknown; devlink or the driver is too old for it "
			"(%.*s)",
			port->name, (int)strcspn(shown, "\n"), shown);
	else
		finding(GRADE_OK,
			"%s: enable_roce is %s, and capture works either way. To %s: devlink dev "
			"param set %s name enable_roce value %s cmode driverinit && devlink dev "
			"reload %s"
			" (the reload takes %s down, and ends every connection through it)",
			port->name, on ? "true" : "false",
			on ? "receive RoCE as ordinary UDP" : "turn RoCE on", device,
			on ? "false" : "true", device,
			*port->netdev ? port->netdev : "its interface");
}

static void examine_port(const struct sniffer_facts *port, void *user)
{
	struct tally *tally = user;
	bool problem = false;

	if (!port->method)
		problem = finding(GRADE_PROBLEM, "%s", port->obstacle.text);
	if (port->method && port->needs_root && geteuid())
		problem = finding(GRADE_PROBLEM,
				  "%s needs root for its %s; run the program with sudo", port->name,
				  port->method);
	if (port->capturer)
		problem =
			finding(GRADE_PROBLEM,
				"%s takes one capture at a time, and has one; stop it with kill %d",
				port->name, port->capturer);
	if (port->method && !port->running && port->infiniband)
		problem = finding(
			GRADE_PROBLEM,
			"%s has no active link; check its cable and the subnet manager with ibstat",
			port->name);
	else if (port->method && !port->running)
		problem = finding(GRADE_PROBLEM,
				  "%s has no link; check its cable, and run ip link set %s up",
				  port->name, *port->netdev ? port->netdev : "ITS-INTERFACE");
	if (port->left_armed)
		finding(GRADE_NOTE,
			"%s was left armed by a capture that was killed; run rdmacap disarm %s",
			port->name, port->name);
	if (!problem)
		finding(GRADE_OK, "%s has a link, and is captured through its %s", port->name,
			port->method);
	if (*port->members)
		finding(GRADE_NOTE,
			"%s bonds %s, and may be shown the traffic of %s alone; rdmacap doctor "
			"--selftest %s finds out",
			port->name, port->members, port->netdev, port->name);
	if (port->is_mlx5 && !port->infiniband && !port->virtual_function)
		show_roce(port);
	tally->usable += !problem;
	tally->unusable += problem;
	tally->locks_memory |= !problem && port->has_rings;
}

static bool examine_memlock(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur >= RING_MIB * MIB)
		return finding(GRADE_OK, "the locked-memory limit has room for the ring");
	return finding(geteuid() && limit.rlim_cur < MIB ? GRADE_PROBLEM : GRADE_NOTE,
		       "the locked-memory limit is %ju KiB, so the ring shrinks for dumpcap and "
		       "for users other than root; run sudo prlimit --memlock=unlimited COMMAND",
		       (uintmax_t)(limit.rlim_cur / KIB));
}

static int examine(const char *name)
{
	struct sniffer_message message;
	struct tally tally = { 0 };
	bool problem = examine_host();

	if (!engine_load(&message) ||
	    engine()->survey(name, SNIFFER_PROBE, examine_port, &tally, &message))
		finding(GRADE_PROBLEM, "%s", message.text);
	else if (*message.text)
		finding(GRADE_NOTE, "%s", message.text);
	if (tally.locks_memory)
		problem |= examine_memlock();
	problem |= !tally.usable || (name && tally.unusable);
	puts(problem	      ? "A capture will not work yet."
	     : tally.unusable ? "A capture will work on the ports marked ok."
			      : "A capture will work.");
	return problem;
}

int doctor_main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' },
						 { "selftest", no_argument, NULL, 'S' },
						 { 0 } };
	g_autofree char *name = NULL;
	bool test = false;

	for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1; test = true)
		if (option == 'h')
			return fputs(usage, stdout) < 0;
		else if (option != 'S')
			misuse_option(option, argv);
	if (argc - optind > 1 || (test && optind == argc))
		misuse("name one port");
	name = optind < argc ? live_name(argv[optind]) : NULL;
	return test ? selftest(name) : examine(name);
}
