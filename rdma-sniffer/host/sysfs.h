/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reading sysfs; each path is relative to its root. A file that is absent or unreadable is no
 * failure, and reads as empty. Those that take a message fail only without descriptors or memory.
 */
#ifndef SYSFS_H
#define SYSFS_H

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>

#include "base/message.h"

bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1);

/* A link's last component. */
bool sysfs_link(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* Gives a descriptor, or -1 with errno set. */
int sysfs_open(int *fd, int flags, struct sniffer_message *message, const char *format, ...)
	PRINTF_LIKE(4);

/* Reads an open file anew, which goes on working after the process gives up root. */
bool sysfs_counter(int fd, uint64_t *value);

/* A file's first line. If it is empty, errno says why. */
int sysfs_text(char *text, size_t size, struct sniffer_message *message, const char *format, ...)
	PRINTF_LIKE(4);

/* The number that a file starts with, or -1. */
int sysfs_number(int64_t *number, struct sniffer_message *message, const char *format, ...)
	PRINTF_LIKE(3);

/* A directory's names in natural order (mlx5_2 before mlx5_10). */
struct sysfs_list {
	struct dirent **entries;
	int count;
	int next;
};

int sysfs_list(struct sysfs_list *list, struct sniffer_message *message, const char *format, ...)
	PRINTF_LIKE(3);
const char *sysfs_next(struct sysfs_list *list);
void sysfs_list_free(struct sysfs_list *list);

/* Declares a list that is freed at the end of its scope. */
#define SYSFS_LIST(name)                                                                           \
	__attribute__((cleanup(sysfs_list_free))) struct sysfs_list name = {                       \
		0                                                                                  \
	} /* NOLINT(bugprone-macro-parentheses) */

#endif
