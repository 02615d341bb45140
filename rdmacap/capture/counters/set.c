// SPDX-License-Identifier: BSD-3-Clause
#include "capture/counters/set.h"

#include "capture/fields.h"

#define SINCE_KEY "rdmacap counters since"
#define AT_LEAST "at least "

void counter_set_clear(struct counter_set *set)
{
	g_free(set->moved);
	memset(set, 0, sizeof(*set));
}

/* A file may state any number, and a sum must never wrap to 0. */
static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static struct counter *find(const struct counter_set *set, const char *name)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (!strcmp(set->moved[i].name, name))
			return &set->moved[i];
	return NULL;
}

void counter_set_note(struct counter_set *set, const char *name, struct known difference)
{
	const struct counter_kind *kind = counter_kind_of(name);
	struct counter *counter = find(set, name);

	if (!kind || (difference.known && !difference.value))
		return;
	if (!counter) {
		set->moved = g_realloc_n(set->moved, set->count + 1, sizeof(*counter));
		counter = &set->moved[set->count++];
		*counter = (struct counter){ "", kind, counter_priority(kind, name), 0, true };
		g_strlcpy(counter->name, name, sizeof(counter->name));
	}
	counter->difference = saturated_sum(counter->difference, difference.value);
	counter->known &= difference.known;
}

void counter_set_add(struct counter_set *sum, const struct counter_set *term)
{
	if (!term->sampled)
		return;
	sum->since = sum->sampled ? MIN(sum->since, term->since) : term->since;
	sum->until = MAX(sum->until, term->until);
	sum->duration = saturated_sum(sum->duration, term->duration);
	sum->members = MAX(sum->members, term->members);
	sum->sampled = true;
	for (uint32_t i = 0; i < term->count; i++)
		counter_set_note(sum, term->moved[i].name,
				 (struct known){ term->moved[i].difference, term->moved[i].known });
}

/* A ring whose drops are exact has a counter of its own. Any other shares the applications'. */
void counter_set_discount(struct counter_set *set, const struct drops *drops)
{
	struct counter *shared = find(set, "out_of_buffer");

	if (shared && drops->ring.value && drops->certainty != SNIFFER_EXACTLY) {
		shared->difference = 0;
		shared->known = false;
	}
}

char *counter_set_text(const struct counter_set *set)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, SINCE_KEY ": %ju\nduration: %ju\nmembers: %u", (uintmax_t)set->since,
			(uintmax_t)set->duration, set->members);
	for (uint32_t i = 0; i < set->count; i++)
		g_string_append_printf(text, "\n%s: %s%ju", set->moved[i].name,
				       set->moved[i].known ? "" : AT_LEAST,
				       (uintmax_t)set->moved[i].difference);
	return g_string_free(text, false);
}

static struct known difference_of(const char *text)
{
	if (g_str_has_prefix(text, AT_LEAST))
		return (struct known){ field_number(text + strlen(AT_LEAST), UINT64_MAX).value,
				       false };
	return field_number(text, UINT64_MAX);
}

bool counter_set_parse(char *comment, struct counter_set *set)
{
	if (!g_str_has_prefix(comment, SINCE_KEY ":"))
		return false;
	counter_set_clear(set);
	set->sampled = true;
	set->members = 1;
	for (char *key, *value; next_field(&comment, &key, &value);)
		if (!strcmp(key, SINCE_KEY))
			set->since = field_number(value, INT64_MAX).value;
		else if (!strcmp(key, "duration"))
			set->duration = field_number(value, INT64_MAX).value;
		else if (!strcmp(key, "members"))
			set->members =
				(uint32_t)field_number(value, SNIFFER_MAX_MEMBERS).value ?: 1;
		else
			counter_set_note(set, key, difference_of(value));
	set->until = set->since + set->duration;
	return true;
}
