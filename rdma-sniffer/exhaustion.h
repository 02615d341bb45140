/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Without a descriptor or memory to spare, a port or a counter looks absent, which would give a
 * wrong error or a lesser capture. So each thread remembers that, and an open asks at its end.
 */
#ifndef EXHAUSTION_H
#define EXHAUSTION_H

#include "sniffer.h"

void exhaustion_forget(void);

/* Takes any errno. */
void exhaustion_note(int error);

/* For after a failure of libibverbs, whose clearing up overwrites errno. */
void exhaustion_probe(void);

/* If something ran out since the last forgetting, says so and returns -1. */
int exhaustion_check(struct sniffer_message *message);

#endif
