/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A thread that reads and analyses a port, and makes a scene when it is asked. The asker does all
 * that may wait: for the firmware, for the terminal, and for a slow reader of the output.
 */
#ifndef WATCH_FEED_H
#define WATCH_FEED_H

#include "render/top/scene.h"

struct feed;

struct feed *feed_start(struct input *input);

/* Does nothing while an earlier scene is still to be taken. */
void feed_ask(struct feed *feed);

/* Readable once there is a scene to take. */
int feed_fd(const struct feed *feed);

/* NULL if there is none. One comes unasked when the capture ends, and sets `last`. */
struct scene *feed_take(struct feed *feed, bool *last);

/* Ends the capture if need be. Returns the input's coverage. */
struct coverage feed_stop(struct feed *feed);

#endif
