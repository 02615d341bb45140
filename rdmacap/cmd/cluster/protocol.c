// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/cluster/protocol.h"

#include <stdio.h>
#include <string.h>

#include "common/say.h"

/* Byte strings, since a path need not be UTF-8. */
#define PLAN_TYPE "(ayayaytttuuubb)"
#define PLAN_FORMAT "(^ay^ay^aytttuuubb)"

#define BEATS_A_TIMEOUT 5
#define LONGEST_REMARKS 600U
#define OWN_PREFIX "rdmacap: "

char *plan_text(const struct plan *plan)
{
	g_autoptr(GVariant) value =
		g_variant_new(PLAN_FORMAT, plan->ports, plan->kinds, plan->directory,
			      plan->duration, plan->timeout, plan->before_bytes, plan->snaplen,
			      plan->buffer_kib, plan->cores, plan->sniffs_infiniband, plan->traced);

	return g_variant_print(value, false);
}

void plan_parse(struct plan *plan, const char *text)
{
	g_autoptr(GVariant) value =
		g_variant_parse(G_VARIANT_TYPE(PLAN_TYPE), text, NULL, NULL, NULL);

	if (!value)
		die("the plan is not of this version; rdmacap cluster itself starts this mode");
	g_variant_get(value, PLAN_FORMAT, &plan->ports, &plan->kinds, &plan->directory,
		      &plan->duration, &plan->timeout, &plan->before_bytes, &plan->snaplen,
		      &plan->buffer_kib, &plan->cores, &plan->sniffs_infiniband, &plan->traced);
}

void plan_free(struct plan *plan)
{
	g_free(plan->ports);
	g_free(plan->kinds);
	g_free(plan->directory);
}

bool heartbeat_is_due(uint64_t timeout, uint64_t *due)
{
	const uint64_t now = now_ns(CLOCK_MONOTONIC);

	if (now < *due)
		return false;
	*due = now + MIN(timeout / BEATS_A_TIMEOUT, NS_PER_S);
	return true;
}

const char *message_text(const char *line, const char *word)
{
	const char *rest;

	if (!g_str_has_prefix(line, word))
		return NULL;
	rest = line + strlen(word);
	if (*rest == ' ')
		return rest + 1;
	return *rest ? NULL : rest;
}

void add_remark(GString *remarks, const char *line)
{
	if (g_str_has_prefix(line, OWN_PREFIX))
		line += strlen(OWN_PREFIX);
	if (!*line || remarks->len >= LONGEST_REMARKS)
		return;
	g_string_append_printf(remarks, "%s%s", remarks->len ? "; " : "", line);
	g_string_truncate(remarks, LONGEST_REMARKS);
}

void answer(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_printable_line(format, arguments);
	va_end(arguments);
	fflush(stdout);
}
