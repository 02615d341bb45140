/* SPDX-License-Identifier: BSD-3-Clause */
/* Naming, creating and retiring a recording's files. */
#ifndef DUMP_FILES_H
#define DUMP_FILES_H

#include "capture/recorder/recording.h"

struct files {
	const struct recording *recording;
	uint64_t count;
	char *name;  /* of the newest */
	char **kept; /* the last files_kept names, in a circle */
};

/* Creates the next file. Returns its descriptor, or -1 with errno set. */
int files_next(struct files *files);
void files_free(struct files *files);

#endif
