// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap run */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/programs.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static void check(const struct program *program)
{
	if (program->ours)
		return;
	if (program->is_static)
		die("%s is linked statically, so no libpcap can be put in front of its own; pipe "
		    "rdmacap dump -w - into it",
		    program->path);
	if (program->privileged)
		die("%s is setuid or has file capabilities, so it ignores LD_LIBRARY_PATH; put "
		    "sudo before rdmacap, or install the package",
		    program->path);
	if (program->libpcap)
		die("%s insists on %s; pipe rdmacap dump -w - into it", program->path,
		    program->libpcap);
}

int run_main(int argc, char **argv)
{
	const char *before = getenv("LD_LIBRARY_PATH");
	g_autofree char *directory = library_directory();
	g_autofree char *path = g_strjoin(":", directory, before && *before ? before : NULL, NULL);
	char **command = argv + 1 + (argc > 1 && !strcmp(argv[1], "--"));
	struct program program;

	if (asks_for_help(argc, argv))
		return puts("usage: rdmacap run PROGRAM [ARGUMENT...]\nRuns a libpcap program on "
			    "the libpcap that opens rdma: names.") < 0;
	if (!*command)
		misuse("name a program, as in: rdmacap run tcpdump -i rdma:mlx5_0");
	if (strpbrk(directory, ":;$"))
		die("LD_LIBRARY_PATH cannot hold %s; install under a name without ':', ';' or '$'",
		    directory);
	setenv("LD_LIBRARY_PATH", path, true);
	program = program_find(*command);
	if (!program.path) {
		complain("%s: no such program", *command);
		return EXIT_NOT_FOUND;
	}
	check(&program);
	/* These capture through dumpcap, but read files without it. */
	if (g_str_has_suffix(program.path, "shark")) {
		struct program dumpcap = program_find("dumpcap");

		if (dumpcap.privileged && !dumpcap.ours)
			complain("warning: %s has privileges, so it ignores LD_LIBRARY_PATH and "
				 "will know no rdma: name; put sudo before rdmacap, or install the "
				 "package",
				 dumpcap.path);
		program_free(&dumpcap);
	}
	execv(program.path, command);
	complain("cannot run %s: %s", program.path, strerror(errno));
	program_free(&program);
	return EXIT_CANNOT_RUN;
}
