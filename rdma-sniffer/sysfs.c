// SPDX-License-Identifier: BSD-3-Clause
#include "sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exhaustion.h"

/* Exported since IBVERBS_1.0, but declared only in a header that is not installed. */
const char *ibv_get_sysfs_path(void);

static const char *root;

static void find_root(void)
{
	root = ibv_get_sysfs_path();
}

/* The first call of libibverbs' function is not safe for threads. */
const char *sniffer_sysfs_root(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_root);
	return root;
}

/* Declares `path` and fills it from the enclosing function's `format` and arguments. */
#define FORMAT_PATH(path)                                                                          \
	char path[PATH_MAX];                                                                       \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	format_path(path, format, arguments);                                                      \
	va_end(arguments)

__attribute__((format(printf, 2, 0))) static void format_path(char *path, const char *format,
							      va_list arguments)
{
	const int used = snprintf(path, PATH_MAX / 2, "%.1000s/", sniffer_sysfs_root());

	vsnprintf(path + used, PATH_MAX / 2, format, arguments);
}

static bool first_line(int fd, char *text, size_t size)
{
	const ssize_t length = pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return length > 0;
}

static int open_path(const char *path, int flags)
{
	const int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		exhaustion_note(errno);
	return fd;
}

static bool read_file(const char *path, char *text, size_t size)
{
	const int fd = open_path(path, O_RDONLY);
	bool found;

	text[0] = '\0';
	if (fd < 0)
		return false;
	found = first_line(fd, text, size);
	close(fd);
	return found;
}

bool sysfs_exists(const char *format, ...)
{
	FORMAT_PATH(path);
	return !faccessat(AT_FDCWD, path, F_OK, AT_EACCESS);
}

int sysfs_open(int flags, const char *format, ...)
{
	FORMAT_PATH(path);
	return open_path(path, flags);
}

bool sysfs_counter(int fd, uint64_t *value)
{
	char text[32];
	char *end;

	if (fd < 0 || !first_line(fd, text, sizeof(text)))
		return false;
	*value = strtoull(text, &end, 10);
	return end != text;
}

bool sysfs_text(char *text, size_t size, const char *format, ...)
{
	FORMAT_PATH(path);
	return read_file(path, text, size);
}

bool sysfs_link(char *text, size_t size, const char *format, ...)
{
	char target[PATH_MAX];
	ssize_t length;

	FORMAT_PATH(path);
	length = readlink(path, target, sizeof(target) - 1);
	target[MAX(length, 0)] = '\0';
	snprintf(text, size, "%s", basename(target));
	return length > 0;
}

int64_t sysfs_number(const char *format, ...)
{
	char text[32];
	char *end;
	int64_t number;

	FORMAT_PATH(path);
	read_file(path, text, sizeof(text));
	number = strtoll(text, &end, 0);
	return end == text ? -1 : number;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct sysfs_list sysfs_list(const char *format, ...)
{
	struct sysfs_list list = { 0 };

	FORMAT_PATH(path);
	list.count = scandir(path, &list.entries, is_visible, versionsort);
	if (list.count < 0)
		exhaustion_note(errno);
	return list;
}

const char *sysfs_next(struct sysfs_list *list)
{
	return list->next < list->count ? list->entries[list->next++]->d_name : NULL;
}

void sysfs_list_free(struct sysfs_list *list)
{
	for (int i = 0; i < list->count; i++)
		free(list->entries[i]);
	free(list->entries);
}
