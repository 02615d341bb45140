/* SPDX-License-Identifier: BSD-3-Clause */
/* top's display on a terminal. All of this is for the thread that takes signals. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "render/top/display.h"

/* Returns false unless input and output are a terminal that can move its cursor. */
bool screen_open(bool colour);

/* Puts the terminal back as it was. An exit does so too. */
void screen_close(void);

/* Takes the keys that wait. Returns false to quit. */
bool screen_read_keys(struct display *display);
void screen_draw(struct display *display);

#endif
