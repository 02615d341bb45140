/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Creating and retiring a recording's files. A recorder holds a lock on its newest file at all
 * times, which is how a second one learns of it.
 */
#ifndef DUMP_FILES_H
#define DUMP_FILES_H

#include "capture/recorder/recording.h"

struct files {
	const struct recording *recording;
	uint64_t number; /* in the newest one's name */
	char *name;	 /* of the newest */
	int lock;
	GQueue kept; /* the files that -W may delete, the oldest first */
};

/* Returns the first file's descriptor, or ends the program. */
int files_first(struct files *files, const struct recording *recording);

/* Returns -1 with errno set if it fails. */
int files_next(struct files *files);
void files_free(struct files *files);

#endif
