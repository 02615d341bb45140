// SPDX-License-Identifier: BSD-3-Clause
#include "capture/file/statement.h"

#include <string.h>

#include "capture/fields.h"
#include "common/say.h"

#define VERSION_KEY "rdmacap recording version"
#define NOTHING "nothing"

static const struct {
	uint32_t lack;
	const char *word;
} lack_words[] = {
	{ SNIFFER_OMITS_NON_ROCE, "non-roce" },
	{ SNIFFER_OMITS_OWN_ADDRESS, "own-address" },
	{ SNIFFER_OMITS_OFFLOADED, "offloaded-rdma" },
	{ SNIFFER_OMITS_MIRROR_HEADERS, "mirror-headers" },
	{ SNIFFER_OMITS_DIRECTION, "one-direction" },
	{ LACK_FILTERED, "filtered" },
	{ LACK_DISCARDED, "older-packets" },
	{ LACK_DROPS_NEARBY, "drops-nearby" },
	{ LACK_PACKETS, "packets" },
	{ LACK_SELECTION, "selection" },
};

static const char *const certainties[] = {
	[SNIFFER_EXACTLY] = "exact", [SNIFFER_AT_MOST] = "at most", [SNIFFER_SOME] = "some"
};

/* A host's name may hold anything, and must stay on its line. */
static void put_line(GString *text, const char *key, const char *value)
{
	g_autofree char *line = g_strdup(value);

	if (line)
		g_string_append_printf(text, "%s: %s\n", key, make_printable(line));
}

static char *end_with_lacks(GString *text, uint32_t lacks)
{
	g_string_append(text, lacks ? "leaves out:" : "leaves out: " NOTHING);
	for (size_t i = 0; i < ARRAY_SIZE(lack_words); i++)
		if (lacks & lack_words[i].lack)
			g_string_append_printf(text, " %s", lack_words[i].word);
	return g_string_free(text, false);
}

char *origin_text(const struct origin *origin)
{
	GString *text = g_string_new(VERSION_KEY ": " G_STRINGIFY(RECORDING_VERSION) "\n");

	put_line(text, "host", origin->host);
	put_line(text, "addresses", origin->addresses);
	put_line(text, "method", origin->method);
	put_line(text, "recording", origin->recording);
	g_string_append_printf(text, "part: %010ju\n", (uintmax_t)origin->part);
	return end_with_lacks(text, origin->lacks);
}

char *ending_text(const struct ending *ending)
{
	GString *text = g_string_new(NULL);

	if (ending->drops.link_changes.known)
		g_string_append_printf(text, "link changes: %ju\n",
				       (uintmax_t)ending->drops.link_changes.value);
	g_string_append_printf(text, "packets: %ju\n", (uintmax_t)ending->packets.value);
	put_line(text, "ring drops", certainties[ending->drops.certainty]);
	put_line(text, "port drops", ending->drops.port.known ? "exact" : "unknown");
	put_line(text, "last part", ending->last ? "yes" : "no");
	return end_with_lacks(text, ending->lacks);
}

static uint32_t lack_named(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(lack_words); i++)
		if (!strcmp(word, lack_words[i].word))
			return lack_words[i].lack;
	return strcmp(word, NOTHING) ? LACK_UNKNOWN_OMISSION : 0;
}

static uint32_t lacks_of(char *words)
{
	uint32_t lacks = 0;

	for (const char *word; (word = strsep(&words, " "));)
		lacks |= lack_named(word);
	return lacks;
}

void origin_parse(char *comment, struct origin *origin)
{
	uint32_t lacks = LACK_UNKNOWN_OMISSION;
	char *key, *value;

	if (!next_field(&comment, &key, &value) || strcmp(key, VERSION_KEY) != 0)
		return;
	origin->version = (uint32_t)MIN(field_number(value, INT64_MAX).value, UINT32_MAX);
	while (next_field(&comment, &key, &value))
		if (!strcmp(key, "host"))
			origin->host = value;
		else if (!strcmp(key, "addresses"))
			origin->addresses = value;
		else if (!strcmp(key, "method"))
			origin->method = value;
		else if (!strcmp(key, "recording"))
			origin->recording = value;
		else if (!strcmp(key, "part"))
			origin->part = field_number(value, INT64_MAX).value;
		else if (!strcmp(key, "leaves out"))
			lacks = lacks_of(value);
	if (origin->version != RECORDING_VERSION || !origin->recording || !origin->part)
		lacks |= LACK_UNKNOWN_OMISSION;
	origin->lacks |= lacks;
}

static enum sniffer_certainty certainty_named(const char *name)
{
	enum sniffer_certainty certainty = SNIFFER_EXACTLY;

	while (certainty < SNIFFER_SOME && strcmp(name, certainties[certainty]) != 0)
		certainty++;
	return certainty;
}

void ending_parse(char *comment, struct ending *ending)
{
	for (char *key, *value; next_field(&comment, &key, &value);)
		if (!strcmp(key, "link changes"))
			ending->drops.link_changes = field_number(value, INT64_MAX);
		else if (!strcmp(key, "packets"))
			ending->packets = field_number(value, INT64_MAX);
		else if (!strcmp(key, "ring drops"))
			ending->drops.certainty = certainty_named(value);
		else if (!strcmp(key, "port drops"))
			ending->drops.port.known = !strcmp(value, "exact");
		else if (!strcmp(key, "last part"))
			ending->last = !strcmp(value, "yes");
		else if (!strcmp(key, "leaves out"))
			ending->lacks = lacks_of(value);
}

/* The names that drivers and udev give to adapters, and the options that hide nothing. */
#define ADAPTER "(mlx[45]_(bond_)?[0-9]+|bnxt_re[0-9]+|(roce|ib)[opsP][0-9][0-9a-zP]*)(:[0-9]+)?"
#define HARMLESS_OPTION "(buffer=[0-9a-z.]+|ring=(verbs|direct|striding)|promisc)"

uint32_t lacks_by_name(const char *name)
{
	return name && g_regex_match_simple("^rdma:" ADAPTER "(\\+" ADAPTER ")*(," HARMLESS_OPTION
					    ")*$",
					    name, G_REGEX_CASELESS | G_REGEX_RAW, 0)
		       ? 0
		       : LACK_OLD_METHOD;
}
