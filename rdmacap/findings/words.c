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

	return words_of("%s%s%s", origin->port ?: "the port", origin->host ? " of " : "",
			origin->host ?: "");
}

const char *protocol_name(enum wire_kind kind)
{
	return kind == WIRE_INFINIBAND ? "InfiniBand"
	       : kind == WIRE_ROCE_V1  ? "RoCE v1"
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

static struct words end_name(const struct address *address, int32_t qp)
{
	return qp < 0 ? words_of("%s", address_text(address).text)
		      : words_of("%s qp 0x%x", address_text(address).text, (uint32_t)qp);
}

struct words flow_name(const struct row *row)
{
	return words_of("%s > %s%s", end_name(&row->hosts->from, row->requester_qp).text,
			end_name(&row->hosts->to, row->responder_qp).text,
			row->flows > 1 ? words_of(" (%u QPs)", row->flows).text : "");
}

void say(GPtrArray *sentences, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}
