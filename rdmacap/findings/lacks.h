/* SPDX-License-Identifier: BSD-3-Clause */
/* What a capture says that it lacks, in sentences. */
#ifndef FINDINGS_LACKS_H
#define FINDINGS_LACKS_H

#include "capture/input.h"

/* Packets that it meant to have, and does not. */
void list_losses(GPtrArray *sentences, const struct coverage *coverage);

/* All else that keeps it from proving that a packet did not pass. */
void list_lacks(GPtrArray *sentences, const struct coverage *coverage);

#endif
