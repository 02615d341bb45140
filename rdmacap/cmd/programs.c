// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/programs.h"

#include <dlfcn.h>
#include <errno.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/places.h"
#include "cmd/command.h"
#include "sniffer.h"

char *library_directory(void)
{
	g_autofree char *directory = NULL;
	char real[PATH_MAX];
	Dl_info info;

	dladdr(__extension__(void *) pcap_lib_version, &info);
	directory = g_path_get_dirname(info.dli_fname);
	return g_strdup(realpath(directory, real) ? real : directory);
}

char *output_of(const char *const *arguments, bool with_library_path)
{
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
	g_autofree char *output = NULL;
	g_autofree char *errors = NULL;
	g_autoptr(GError) error = NULL;

	if (!with_library_path)
		environment = g_environ_unsetenv(environment, "LD_LIBRARY_PATH");
	if (!g_spawn_sync(NULL, (char **)arguments, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
			  &output, &errors, NULL, &error)) {
		if (strstr(error->message, g_strerror(EMFILE)))
			die("cannot run %s: %s; raise ulimit -n", *arguments, g_strerror(EMFILE));
		return NULL;
	}
	return g_strchomp(g_strconcat(output, errors, NULL));
}

static char *find(const char *name)
{
	char *path = g_find_program_in_path(name);
	g_autofree char *in_sbin = g_build_filename("/usr/sbin", name, NULL);

	return path || strchr(name, '/') ? path : g_find_program_in_path(in_sbin);
}

static bool is_privileged(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
	       (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool is_elf(const char *path)
{
	FILE *file = fopen(path, "re");
	char magic[4];
	const bool elf = file && fread(magic, sizeof(magic), 1, file) &&
			 !memcmp(magic, "\177ELF", sizeof(magic));

	if (file)
		fclose(file);
	return elf;
}

struct program program_find(const char *name)
{
	g_autoptr(GRegex) line = g_regex_new("^\\tlibpcap\\.so\\S* => (.*) \\(0x",
					     G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	struct program program = { .path = find(name) };
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *libraries = NULL;

	if (!program.path || !is_elf(program.path))
		return program;
	program.privileged = is_privileged(program.path);
	libraries = output_of((const char *[]){ "ldd", program.path, NULL }, !program.privileged);
	if (!libraries)
		die("cannot run ldd; install the C library's tools");
	program.is_static = !strstr(libraries, "=>");
	if (g_regex_match(line, libraries, 0, &match)) {
		g_autofree char *directory =
			g_path_get_dirname(program.libpcap = g_match_info_fetch(match, 1));
		g_autofree char *keeper = g_build_filename(directory, KEEPER_PROGRAM, NULL);

		program.ours = !access(keeper, F_OK);
	}
	return program;
}

void program_free(struct program *program)
{
	g_free(program->path);
	g_free(program->libpcap);
}
