/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When each port lost packets, to within a sample, so that each file owns up to the losses of its
 * own time. Sampling makes the driver query the firmware, so the capture thread never does it.
 */
#ifndef DUMP_LOSSES_H
#define DUMP_LOSSES_H

#include "capture/live.h"

struct losses;

struct losses *losses_create(const struct live *live, uint32_t ports);
void losses_free(struct losses *losses);

/* Takes the last sample. */
void losses_freeze(struct losses *losses);

/* Of all ports, since the start. */
struct drops losses_total(struct losses *losses);

/*
 * Fills in a part's drops: those from its start until now that no earlier part has stated. The
 * writer runs behind the capture, so one may have; the part then says that drops were nearby.
 */
void losses_assign(struct losses *losses, uint32_t index, struct ending *ending);

#endif
