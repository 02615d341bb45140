/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading sysfs. Each path is relative to libibverbs' own root, so SYSFS_PATH moves them all. */
#ifndef SYSFS_H
#define SYSFS_H

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>

#include "util.h"

bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1);

int sysfs_open(int flags, const char *format, ...) PRINTF_LIKE(2);

/* Reads an open file anew, which goes on working after the process gives up root. */
bool sysfs_counter(int fd, uint64_t *value);

/* A file's first line, or a link's last component. On failure the text is empty. */
bool sysfs_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool sysfs_link(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* The number that a file starts with, or -1. */
int64_t sysfs_number(const char *format, ...) PRINTF_LIKE(1);

/* A directory's names in natural order (mlx5_2 before mlx5_10). A missing one is empty. */
struct sysfs_list {
	struct dirent **entries;
	int count;
	int next;
};

struct sysfs_list sysfs_list(const char *format, ...) PRINTF_LIKE(1);
const char *sysfs_next(struct sysfs_list *list);
void sysfs_list_free(struct sysfs_list *list);

/* Declares a list that is freed at the end of its scope. */
#define SYSFS_LIST __attribute__((cleanup(sysfs_list_free))) struct sysfs_list

#endif
