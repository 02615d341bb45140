/* SPDX-License-Identifier: BSD-3-Clause */
/* Every pair of addresses in a packet, from its outermost layer to its innermost. */
#ifndef FINDINGS_LAYERS_H
#define FINDINGS_LAYERS_H

#include "analysis/table.h"
#include "common/record.h"

enum sight {
	SIGHT_CLEAR,
	SIGHT_CUT,    /* the capture ends before some addresses */
	SIGHT_OPAQUE, /* it may carry a packet that cannot be read */
	SIGHTS,
};

#define REMEMBERED_DATAGRAMS 1024U

struct layer_walk {
	void (*visit)(const struct address *from, const struct address *to, void *user);
	void *user;

	/* Fragmented datagrams whose first fragment was understood. The number is their id. */
	struct key datagrams[REMEMBERED_DATAGRAMS];
};

enum sight walk_layers(struct layer_walk *walk, const struct record *record);

#endif
