// SPDX-License-Identifier: BSD-3-Clause
#include "report/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "command.h"
#include "print/line.h"

/* Unknown to whoever wrote the packets, who could otherwise make them all collide. */
static uint64_t seed;

static guint hash(gconstpointer key)
{
	return (guint)XXH3_64bits_withSeed(key, sizeof(struct key), seed);
}

static gboolean equal(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, sizeof(struct key));
}

GHashTable *table_new(GDestroyNotify release)
{
	if (!seed)
		seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
	return g_hash_table_new_full(hash, equal, release, NULL);
}

void check_limit(size_t count)
{
	/* A flow has two directions. */
	if (count >= 2 * (size_t)MAX_FLOWS)
		die("the capture has more than %u flows or pairs of hosts; choose some with a "
		    "filter, such as \"host A\"",
		    MAX_FLOWS);
}

void *table_get(GHashTable *table, const struct key *key, size_t size)
{
	struct key *member = g_hash_table_lookup(table, key);

	if (member)
		return member;
	check_limit(g_hash_table_size(table));
	member = g_malloc0(size);
	*member = *key;
	g_hash_table_add(table, member);
	return member;
}

struct address_text address_text(const struct address *address)
{
	static struct line line;
	struct address_text text = { 0 };

	line.at = line.buffer;
	put_address(&line, address->kind, address->bytes);
	memcpy(text.text, line.buffer, MIN((size_t)(line.at - line.buffer), sizeof(text.text) - 1));
	return text;
}
