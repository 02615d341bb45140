/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow as JSON. There may be a million, which is too many to build as trees of values. */
#ifndef RENDER_JSON_FLOWS_H
#define RENDER_JSON_FLOWS_H

#include <stdio.h>

#include "analysis/snapshot.h"

/* The members of an array, without its brackets. */
void write_json_flows(const struct snapshot *snapshot, guint limit, FILE *file);

#endif
