/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SOURCE_OPEN_H
#define SOURCE_OPEN_H

#include "source/source.h"

struct sources {
	struct source *all[MAX_SOURCES];
	uint32_t count;
};

/* Opens what a name means. After a failure, the sources opened so far still need closing. */
int sources_open(struct sources *sources, const char *text, const struct sniffer_config *config,
		 struct sniffer_message *message);

#endif
