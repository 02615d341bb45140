// SPDX-License-Identifier: BSD-3-Clause
#include "capture/recorder/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/say.h"

/* %h is the host, and every other field is strftime()'s. */
static char *expand(const char *pattern)
{
	const time_t now = time(NULL);
	struct utsname host = { 0 };
	g_autoptr(GString) format = g_string_new(NULL);
	char name[PATH_MAX];
	struct tm local;
	size_t size;

	uname(&host);
	for (const char *c = pattern; *c; c++) {
		if (c[0] == '%' && c[1] == 'h') {
			for (const char *h = host.nodename; *h; h++)
				g_string_append_c(format, *h == '%' || *h == '/' ? '_' : *h);
			c++;
			continue;
		}
		if (c[0] == '%' && c[1])
			g_string_append_c(format, *c++);
		g_string_append_c(format, *c);
	}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	size = strftime(name, sizeof(name), format->str, localtime_r(&now, &local));
#pragma GCC diagnostic pop
	/* A name that is too long stays as it is, for open() to refuse. */
	return g_strdup(size ? name : pattern);
}

/* Every part has a number, even with a time in its name, so that none overwrites another. */
static char *name_next(const struct files *files)
{
	const struct recording *recording = files->recording;
	char *name = recording->literal_path ? g_strdup(recording->path) : expand(recording->path);
	const char *extension = strrchr(basename(name), '.');
	char *numbered;

	if (!recording->file_bytes && !recording->file_duration)
		return name;
	if (!extension || extension == basename(name))
		extension = name + strlen(name);
	numbered = g_strdup_printf("%.*s_%05ju%s", (int)(extension - name), name,
				   (uintmax_t)files->count + 1, extension);
	g_free(name);
	return numbered;
}

static void retire_oldest(struct files *files)
{
	const uint64_t limit = files->recording->files_kept;
	char **place;

	if (!files->kept)
		files->kept = g_malloc0_n(limit, sizeof(*files->kept));
	place = &files->kept[files->count % limit];
	if (*place)
		unlink(*place);
	g_free(*place);
	*place = g_strdup(files->name);
}

int files_next(struct files *files)
{
	struct stat status;
	int fd;

	g_free(files->name);
	if (!strcmp(files->recording->path, "-")) {
		files->name = g_strdup_printf("standard output");
		return dup(STDOUT_FILENO);
	}
	files->name = name_next(files);
	fd = open(files->name, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0600);
	if (fd < 0)
		return -1;
	/* One that existed holds other programs' memory now too. */
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		fchmod(fd, status.st_mode & 0700);
	if (files->recording->files_kept)
		retire_oldest(files);
	files->count++;
	return fd;
}

void files_free(struct files *files)
{
	for (uint64_t i = 0; files->kept && i < files->recording->files_kept; i++)
		g_free(files->kept[i]);
	g_free(files->kept);
	g_free(files->name);
}
