// SPDX-License-Identifier: BSD-3-Clause
#include "findings/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

struct words words_of(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

struct words counted(uint64_t count, const char *noun)
{
	return words_of("%ju %s%s", (uintmax_t)count, noun, count == 1 ? "" : "s");
}

struct words duration_text(double ns)
{
	if (ns < 999.5e3)
		return words_of("%.3g us", ns / 1e3);
	if (ns < 999.5e6)
		return words_of("%.3g ms", ns / 1e6);
	return ns < 999.5e9 ? words_of("%.3g s", ns / 1e9) : words_of("%.0f s", ns / 1e9);
}

struct words date_text(uint64_t ns)
{
	const time_t seconds = (time_t)(ns / NS_PER_S);
	struct words words = { 0 };
	struct tm time;

	strftime(words.text, sizeof(words.text), "%F %T UTC", gmtime_r(&seconds, &time));
	return words;
}

struct words point_name(const struct point *point)
{
	const struct origin *origin = &point->origin;

	if (!origin->host && origin->file)
		return words_of("%s%s%s", origin->port ?: "", origin->port ? " in " : "",
				origin->file);
	return words_of("%s%s%s", origin->port ?: "the port", origin->host ? " of " : "",
			origin->host ?: "");
}

const char *protocol_name(enum wire_kind kind)
{
	return kind == WIRE_IP		 ? "TCP"
	       : kind == WIRE_INFINIBAND ? "InfiniBand"
	       : kind == WIRE_ROCE_V1	 ? "RoCE v1"
					 : "RoCE v2";
}

struct words scaled(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct words words;
	size_t i = 0;

	for (; value >= (i ? 999.5 : 9999.5) && i + 1 < ARRAY_SIZE(prefixes); i++)
		value /= 1000;
	snprintf(words.text, sizeof(words.text), i ? "%.3g%s" : "%.0f%s", value, prefixes[i]);
	return words;
}

struct words rate_text(double bits_a_second)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t i = 0;

	for (; bits_a_second >= 999.5 && i + 1 < ARRAY_SIZE(prefixes); i++)
		bits_a_second /= 1000;
	return words_of(bits_a_second < 10 ? "%.2g %sb/s" : "%.0f %sb/s", bits_a_second,
			prefixes[i]);
}

GString *next_item(GString *text, size_t start, const char *separator)
{
	return text->len > start ? g_string_append(text, separator) : text;
}

const char *row_fatal_reason(const struct row *row)
{
	const struct fatal_nak *fatal = &row_ledger(row)->fatal;

	if (fatal->is_reset)
		return "a TCP reset";
	return row_is_iwarp(row) ? termination_reason(fatal->termination)
				 : nak_reason(fatal->syndrome);
}

const char *failure_reason(const struct cm_failure *reject)
{
	return reject->end == HANDSHAKE_MPA_REJECTED ? "an MPA reject"
						     : cm_reject_reason(reject->key.number);
}

/* `port` is TCP's, or 0. */
static struct words end_name(const struct address *address, int32_t qp, uint16_t port)
{
	if (port)
		return words_of("%s port %u", address_text(address).text, port);
	return qp < 0 ? words_of("%s", address_text(address).text)
		      : words_of("%s qp 0x%x", address_text(address).text, (uint32_t)qp);
}

struct words owner_name(const struct owner *owner)
{
	g_autoptr(GString) details = g_string_new(NULL);

	if (owner->module)
		return words_of("kernel module %s", owner->module);
	if (owner->pid < 0 && owner->candidates)
		return words_of("one of [%.200s]", owner->candidates);
	if (owner->job)
		g_string_append_printf(details, "job %s", owner->job);
	if (owner->rank >= 0)
		g_string_append_printf(next_item(details, 0, ", "), "rank %d", owner->rank);
	if (!details->len && owner->pid >= 0)
		g_string_append_printf(details, "pid %d", owner->pid);
	if (owner->container)
		g_string_append_printf(next_item(details, 0, ", "), "container %s",
				       owner->container);
	return words_of(details->len ? "%s (%s)" : "%s%s", owner->command ?: "a process",
			details->str);
}

static void put_owned_end(GString *text, const struct owner *owner, struct words name)
{
	if (owner)
		g_string_append_printf(text, "%s on ", owner_name(owner).text);
	g_string_append(text, name.text);
}

char *flow_with_owners(const struct row *row)
{
	GString *text = g_string_new(NULL);

	put_owned_end(
		text, row->requester_owner,
		end_name(&row->hosts->from, row->requester_qp, row_is_iwarp(row) ? row->port : 0));
	put_owned_end(g_string_append(text, " > "), row->responder_owner,
		      end_name(&row->hosts->to, row->responder_qp, row->peer_port));
	if (row->flows > 1)
		g_string_append_printf(text, " (%u QPs)", row->flows);
	return g_string_free(text, false);
}

struct words flow_name(const struct row *row)
{
	struct row bare = *row;
	g_autofree char *name = NULL;

	bare.requester_owner = bare.responder_owner = NULL;
	name = flow_with_owners(&bare);
	return words_of("%s", name);
}

void say(GPtrArray *sentences, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}
