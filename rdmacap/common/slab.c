// SPDX-License-Identifier: BSD-3-Clause
#include "common/slab.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/say.h"

#define HUGE_PAGE (2 * MIB)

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
	*slab = (struct slab){ size, .chunks = g_ptr_array_new_with_free_func(free) };
}

void slab_free(struct slab *slab)
{
	g_ptr_array_unref(slab->chunks);
}

static void add_chunk(struct slab *slab)
{
	struct chunk *chunk = aligned_alloc(HUGE_PAGE, HUGE_PAGE);

	if (!chunk)
		die_for_memory();
	/* A small capture should not pay for clearing a whole one. */
	if (slab->chunks->len)
		ask_for_huge_pages(chunk, HUGE_PAGE);
	chunk->slab = slab;
	g_ptr_array_add(slab->chunks, chunk);
	slab->next = (char *)(chunk + 1);
	slab->end = (char *)chunk + HUGE_PAGE;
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
	struct slab *slab =
		((struct chunk *)((char *)object - (uintptr_t)object % HUGE_PAGE))->slab;

	*(void **)object = slab->given_back;
	slab->given_back = object;
}
