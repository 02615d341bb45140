/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading an input to its end, for a report on it. */
#ifndef CMD_READING_H
#define CMD_READING_H

#include "analysis/points/study.h"
#include "findings/audit.h"

/* Shows its progress on a terminal. The audit may be NULL. Returns what the input says of itself.
 */
struct coverage read_all(struct input *input, struct study *study, struct audit *audit);

/* The files and the filter on a command line. */
struct operands {
	GPtrArray *files;
	char *filter; /* or NULL */
};

/* Files come first. The filter starts at the first later word that neither is nor looks like one.
 */
void take_operands(struct operands *operands, char **words, bool wants_files);
void operands_free(struct operands *operands);

#define OPERAND_OPTIONS "r:f:"

/* Returns false if the option is neither of those. */
bool operand_option(struct operands *operands, int option, char *value);

struct reading {
	const GPtrArray *files; /* or else the next two */
	const struct live_request *live;
	uint64_t duration;
	const char *filter; /* of files */
	const char *forbid; /* the audit's addresses; or NULL */
	bool traced;

	/* Once it has run. */
	struct input *input;
	struct study *study;
	struct audit audit;
	struct coverage coverage;
	GArray *snapshots;
};

void reading_run(struct reading *reading);

/* Returns false if a port stays armed. */
bool reading_close(struct reading *reading);

#endif
