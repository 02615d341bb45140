/* SPDX-License-Identifier: BSD-3-Clause */
/* From the names that a user gave to the files that they mean, and when each begins. */
#ifndef FILE_LISTING_H
#define FILE_LISTING_H

#include "capture/file/reader.h"

struct listed_file {
	char *name;
	guint index;	       /* in the order given */
	struct reader *reader; /* while it is open; a pipe is from the start */
	uint64_t size;
	uint64_t begins; /* its first packet's time, or 0 */
	char *recording; /* that it states, or NULL */
	uint64_t part;
	struct listed_file *next_part;
};

/* An array of struct listed_file, which frees them. Failures end the program. */
GPtrArray *list_files(char *const *paths, size_t count, struct points *points);

/* Returns a sentence for g_free() if it fails. The file then needs closing all the same. */
char *listed_file_open(struct listed_file *file, struct points *points);
void listed_file_close(struct listed_file *file);

#endif
