/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets for property tests, from tests/captures. Each ends just before a page that faults. */
#ifndef SAMPLES_H
#define SAMPLES_H

#include "support.h"
#include "wire/packet.h"

/* These are valid until the next call. */
struct span guarded(const void *data, uint32_t captured, uint32_t length);
struct span sample(int link);

/* With a few bytes changed, and perhaps shortened: on the wire, or if `cut`, by a snapshot. */
struct span damaged_sample(int link, bool cut);

#endif
