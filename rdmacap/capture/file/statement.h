/* SPDX-License-Identifier: BSD-3-Clause */
/* Our own fields of a recording: lines of "key: value" in pcapng's comments. */
#ifndef FILE_STATEMENT_H
#define FILE_STATEMENT_H

#include "capture/point.h"

/* These are for g_free(). An origin's length does not depend on the part's number. */
char *origin_text(const struct origin *origin);
char *ending_text(const struct ending *ending);

/* Leaves the origin alone if the comment is not ours. Its texts then point into the comment. */
void origin_parse(char *comment, struct origin *origin);

/* The port's drops are known only if the comment says so. */
void ending_parse(char *comment, struct ending *ending);

/* What a version 1 recording may have left out, by its port's name. */
uint32_t lacks_by_name(const char *name);

#endif
