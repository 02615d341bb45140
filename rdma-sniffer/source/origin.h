/* SPDX-License-Identifier: BSD-3-Clause */
/* Where a source's packets come from, and what it leaves out. */
#ifndef SOURCE_ORIGIN_H
#define SOURCE_ORIGIN_H

#include "source/source.h"

int origin_describe(const struct source *source, struct sniffer_origin *origin,
		    struct sniffer_message *message);

#endif
