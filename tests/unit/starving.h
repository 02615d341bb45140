/* SPDX-License-Identifier: BSD-3-Clause */
/* This program's malloc() and its kin, which every library in it uses, can be made to fail. */
#ifndef STARVING_H
#define STARVING_H

#include <stdbool.h>
#include <stdint.h>

/* The Nth allocation or mapping from now fails, unless it is the emulator's own. */
void fail_allocation(uint32_t nth);

/* Calls that off, and returns whether its turn had come. */
bool allocation_was_reached(void);

#endif
