// SPDX-License-Identifier: BSD-3-Clause
#include "capture/owners/owner.h"

#include "capture/fields.h"
#include "common/say.h"

#define QP_KEY "rdmacap owner of QP"
#define MAX_COMMENT 4096U

static const struct text_field {
	const char *key;
	size_t offset;
	size_t most;
} text_fields[] = {
	{ "command", offsetof(struct owner, command), MAX_OWNER_TEXT },
	{ "user", offsetof(struct owner, user), MAX_OWNER_TEXT },
	{ "job", offsetof(struct owner, job), MAX_OWNER_TEXT },
	{ "step", offsetof(struct owner, step), MAX_OWNER_TEXT },
	{ "container", offsetof(struct owner, container), MAX_OWNER_TEXT },
	{ "kernel module", offsetof(struct owner, module), MAX_OWNER_TEXT },
	{ "candidates", offsetof(struct owner, candidates), MAX_CANDIDATES_TEXT },
};

static const char **member_of(struct owner *owner, const struct text_field *field)
{
	return (const char **)((char *)owner + field->offset);
}

char *owner_clean(char *text, size_t most)
{
	if (!text)
		return NULL;
	if (strlen(make_printable(text)) > most)
		*g_utf8_find_prev_char(text, text + most + 1) = '\0';
	return *g_strstrip(text) ? text : NULL;
}

char *owner_text(const struct qp_owner *fact)
{
	GString *text = g_string_new(NULL);
	struct owner owner = fact->owner;
	char peer[INET6_ADDRSTRLEN];

	host_address_format(&fact->peer, peer);
	g_string_printf(text, QP_KEY ": %#x\npeer: %s", fact->qp, peer);
	if (fact->remote_qp != NO_QP)
		g_string_append_printf(text, "\nremote QP: %#x", fact->remote_qp);
	if (owner.pid >= 0)
		g_string_append_printf(text, "\npid: %d", owner.pid);
	for (size_t i = 0; i < ARRAY_SIZE(text_fields); i++) {
		g_autofree char *value = g_strdup(*member_of(&owner, &text_fields[i]));

		if (owner_clean(value, text_fields[i].most))
			g_string_append_printf(text, "\n%s: %s", text_fields[i].key, value);
	}
	if (owner.rank >= 0)
		g_string_append_printf(text, "\nrank: %d", owner.rank);
	return g_string_free(text, false);
}

/* An age, unlike a time, stays true when editcap shifts the packets. */
char *owner_comment(const char *text, uint64_t since, uint64_t time, const char *port)
{
	return g_strdup_printf("%s%s%s\nage in ns: %jd", text, port ? "\nport: " : "", port ?: "",
			       (intmax_t)(time - since));
}

static uint32_t qp_of(const char *text)
{
	guint64 number = NO_QP;

	g_ascii_string_to_unsigned(g_str_has_prefix(text, "0x") ? text + 2 : text, 16, 0, MASK_24,
				   &number, NULL);
	return (uint32_t)number;
}

static int32_t number_of(const char *text)
{
	const struct known number = field_number(text, INT32_MAX);

	return number.known ? (int32_t)number.value : -1;
}

static uint64_t time_before(uint64_t time, const char *age)
{
	gint64 ns = 0;

	g_ascii_string_to_signed(age, 10, -INT64_MAX, INT64_MAX, &ns, NULL);
	return ns < 0 ? time + MIN((uint64_t)-ns, UINT64_MAX - time)
		      : time - MIN((uint64_t)ns, time);
}

static void take_field(struct qp_owner *fact, const char *key, char *value, uint64_t time)
{
	if (!strcmp(key, QP_KEY))
		fact->qp = qp_of(value);
	else if (!strcmp(key, "remote QP"))
		fact->remote_qp = qp_of(value);
	else if (!strcmp(key, "peer"))
		fact->peer = host_address_parse(value);
	else if (!strcmp(key, "pid"))
		fact->owner.pid = number_of(value);
	else if (!strcmp(key, "rank"))
		fact->owner.rank = number_of(value);
	else if (!strcmp(key, "age in ns"))
		fact->since = time_before(time, value);
	for (size_t i = 0; i < ARRAY_SIZE(text_fields); i++)
		if (!strcmp(key, text_fields[i].key))
			*member_of(&fact->owner, &text_fields[i]) =
				owner_clean(value, text_fields[i].most);
}

struct qp_owner *owner_parse(const char *comment, size_t length, uint64_t time, const char **port)
{
	struct qp_owner *fact;
	char *rest;

	*port = NULL;
	if (length < strlen(QP_KEY) || length > MAX_COMMENT ||
	    memcmp(comment, QP_KEY, strlen(QP_KEY)) != 0)
		return NULL;
	fact = g_malloc0(sizeof(*fact) + length + 1);
	*fact = (struct qp_owner){ 0, time, NO_QP, NO_QP, .owner = NO_OWNER };
	rest = memcpy(fact + 1, comment, length);
	for (char *key, *value; next_field(&rest, &key, &value);)
		if (!strcmp(key, "port"))
			*port = value;
		else
			take_field(fact, key, value, time);
	if (fact->qp != NO_QP)
		return fact;
	*port = NULL;
	g_free(fact);
	return NULL;
}
