/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows a live capture's flows, and has the owner of each one's local QP looked up. What it
 * learns goes to the points' news. All of this is for the capture thread, and only settling waits.
 */
#ifndef OWNERS_OWNERS_H
#define OWNERS_OWNERS_H

#include "capture/point.h"

struct owners;

struct owners *owners_start(const struct sniffer_engine *engine, struct sniffer *sniffer,
			    struct points *points);
void owners_stop(struct owners *owners);

/* With each batch, even an empty one. */
void owners_watch(struct owners *owners, const struct batch *batch);

/* At the end: waits for the answers that are still to come, for a second in all. */
void owners_settle(struct owners *owners);

/* The rest is for a recording. Whether a question of the last moments is still open. */
bool owners_are_awaited(const struct owners *owners, uint64_t now);

/* A bit for each record of the last batch that may need comments. */
uint64_t owners_due(const struct owners *owners);

/* Adds the comments that this record of the last batch needs, each for g_free(). */
void owners_comment(struct owners *owners, uint32_t index, const struct record *record,
		    GPtrArray *comments);

/* From now on, each flow's next packet needs its comments again. */
void owners_restate(struct owners *owners);

/*
 * A comment that has found no packet of its own flow, for one of this point and time; or NULL if
 * there is none, or it is longer than `room`. For g_free().
 */
char *owners_stray_comment(struct owners *owners, uint32_t point, uint64_t time, size_t room);

#endif
