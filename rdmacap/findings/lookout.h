/* SPDX-License-Identifier: BSD-3-Clause */
/* Watches packets go by, and says when one brings a finding of certain kinds. */
#ifndef FINDINGS_LOOKOUT_H
#define FINDINGS_LOOKOUT_H

#include "capture/input.h"

struct lookout;

/* Takes kinds with commas between them, or "any". A bad one is a usage error. */
struct lookout *lookout_new(const char *kinds);
void lookout_free(struct lookout *lookout);

/* Returns the finding's text, until the next call; or NULL. The last argument is the lookout. */
const char *lookout_watch(const struct record *record, struct input *input, void *user);

#endif
