/* SPDX-License-Identifier: BSD-3-Clause */
/* Forgetting flows, so that a live analysis can run for weeks in flat memory. */
#ifndef ANALYSIS_EXPIRY_H
#define ANALYSIS_EXPIRY_H

#include "analysis/channels.h"

/* Does nothing unless it is time, or there are too many. */
void expire_channels(struct channels *channels, int64_t now);

#endif
