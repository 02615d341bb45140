// SPDX-License-Identifier: BSD-3-Clause
#include "common/slab.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/say.h"

#define HUGE_PAGE (2 * MIB)

/* A small capture, or each of a thousand, should not pay for a whole huge page. */
#define CHUNK (32 * KIB)
#define LONE_CHUNKS 32U

/* A chunk is aligned to its size, and begins with this, so an object's address leads to its slab.
 */
struct chunk {
	_Alignas(CACHE_LINE) struct slab *slab;
};

void ask_for_huge_pages(void *block, size_t size)
{
	const size_t skipped = -(uintptr_t)block % HUGE_PAGE;

	if (size >= skipped + HUGE_PAGE)
		madvise((char *)block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE,
			MADV_HUGEPAGE);
}

void slab_start(struct slab *slab, size_t size)
{
	*slab = (struct slab){ size, .blocks = g_ptr_array_new_with_free_func(free) };
}

void slab_free(struct slab *slab)
{
	g_ptr_array_unref(slab->blocks);
}

static void add_block(struct slab *slab)
{
	const size_t size = slab->blocks->len < LONE_CHUNKS ? CHUNK : HUGE_PAGE;
	char *block = aligned_alloc(size, size);

	if (!block)
		die_for_memory();
	ask_for_huge_pages(block, size);
	g_ptr_array_add(slab->blocks, block);
	slab->end = block;
	slab->block_end = block + size;
}

static void add_chunk(struct slab *slab)
{
	struct chunk *chunk;

	if (slab->end == slab->block_end)
		add_block(slab);
	chunk = (void *)slab->end;
	chunk->slab = slab;
	slab->next = (char *)(chunk + 1);
	slab->end += CHUNK;
}

void *slab_take(struct slab *slab)
{
	void *object = slab->given_back;

	if (object) {
		slab->given_back = *(void **)object;
	} else {
		if ((size_t)(slab->end - slab->next) < slab->size)
			add_chunk(slab);
		object = slab->next;
		slab->next += slab->size;
	}
	return memset(object, 0, slab->size);
}

void slab_give_back(void *object)
{
	struct slab *slab = ((struct chunk *)((char *)object - (uintptr_t)object % CHUNK))->slab;

	*(void **)object = slab->given_back;
	slab->given_back = object;
}
