/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Many objects of one size, packed into huge pages. Among 100,000 flows on ordinary pages, nearly
 * every packet would wait for the processor to look up a page.
 */
#ifndef COMMON_SLAB_H
#define COMMON_SLAB_H

#include <glib.h>

struct slab {
	size_t size;
	GPtrArray *blocks; /* each holds one chunk, or is a huge page of them */
	char *block_end;
	char *next; /* in the newest chunk */
	char *end;
	void *given_back; /* a list, linked through the objects' first bytes */
};

/* The slab must not move afterwards. */
void slab_start(struct slab *slab, size_t size);
void slab_free(struct slab *slab);

/* Zeroed. */
void *slab_take(struct slab *slab);
void slab_give_back(void *object);

/* For the whole huge pages within a large block, before it is touched. */
void ask_for_huge_pages(void *block, size_t size);

#endif
