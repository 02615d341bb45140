// SPDX-License-Identifier: BSD-3-Clause
#include "host/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/places.h"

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
	const int used = snprintf(path, PATH_MAX / 2, "%.1000s/", sysfs_root());

	vsnprintf(path + used, PATH_MAX / 2, format, arguments);
}

static bool first_line(int fd, char *text, size_t size)
{
	const ssize_t length = pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return length > 0;
}

static int open_path(const char *path, int flags, int *fd, struct sniffer_message *message)
{
	*fd = open(path, flags | O_CLOEXEC);
	return *fd < 0 ? fail_if_exhausted(errno, message) : 0;
}

static int read_file(const char *path, char *text, size_t size, struct sniffer_message *message)
{
	int fd;
	const int result = open_path(path, O_RDONLY, &fd, message);

	text[0] = '\0';
	if (fd >= 0) {
		first_line(fd, text, size);
		close(fd);
	}
	return result;
}

bool sysfs_exists(const char *format, ...)
{
	FORMAT_PATH(path);
	return !faccessat(AT_FDCWD, path, F_OK, AT_EACCESS);
}

int sysfs_open(int *fd, int flags, struct sniffer_message *message, const char *format, ...)
{
	FORMAT_PATH(path);
	return open_path(path, flags, fd, message);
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

int sysfs_text(char *text, size_t size, struct sniffer_message *message, const char *format, ...)
{
	FORMAT_PATH(path);
	return read_file(path, text, size, message);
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

int sysfs_number(int64_t *number, struct sniffer_message *message, const char *format, ...)
{
	char text[32];
	char *end;
	int result;

	FORMAT_PATH(path);
	result = read_file(path, text, sizeof(text), message);
	*number = strtoll(text, &end, 0);
	if (end == text)
		*number = -1;
	return result;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int sysfs_list(struct sysfs_list *list, struct sniffer_message *message, const char *format, ...)
{
	FORMAT_PATH(path);
	list->count = scandir(path, &list->entries, is_visible, versionsort);
	return list->count < 0 ? fail_if_exhausted(errno, message) : 0;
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
