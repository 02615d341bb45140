// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/cluster/node.h"

#include <stdio.h>
#include <unistd.h>

#include "common/say.h"

#define MAX_SNAPSHOT_BYTES (64 * MIB) /* of all its ports */
#define MAX_PORTS 256U
#define MAX_CHATTER 1024U
#define LONGEST_MESSAGE 4096U

#define NOT_FOUND "127" /* a shell's exit status */

#define TRY_DOCTOR "run rdmacap doctor there"

void clear_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

static void clear_snapshot(void *member)
{
	struct port_snapshot *snapshot = member;

	g_free(snapshot->port);
	g_clear_pointer(&snapshot->bytes, g_byte_array_unref);
}

void node_start(struct node *node, const char *name)
{
	*node = (struct node){ name,
			       .snapshots = g_array_new(false, false, sizeof(struct port_snapshot)),
			       .left_out = g_ptr_array_new_with_free_func(g_free),
			       .remarks = g_string_new(NULL) };
	g_array_set_clear_func(node->snapshots, clear_snapshot);
}

void node_free(struct node *node)
{
	g_free(node->token);
	g_free(node->boot);
	g_free(node->host);
	g_free(node->finding);
	g_array_unref(node->snapshots);
	g_ptr_array_unref(node->left_out);
	g_string_free(node->remarks, true);
}

static void note_absence(struct node *node, const char *what, const char *cause)
{
	char *sentence = make_printable(g_strdup_printf("%s is left out: %s", what, cause));
	clear_progress();
	complain("%s", sentence);
	g_ptr_array_add(node->left_out, sentence);
}

void node_leave_out(struct node *node, const char *format, ...)
{
	g_autofree char *cause = NULL;
	va_list arguments;

	if (node_is_settled(node))
		return;
	va_start(arguments, format);
	cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	note_absence(node, node->name, cause);
	g_array_set_size(node->snapshots, 0);
	node->state = NODE_LEFT_OUT;
}

void node_leave_port_out(struct node *node, const char *port, const char *cause)
{
	g_autofree char *what = g_strdup_printf("%s of %s", port, node->name);

	note_absence(node, what, cause);
}

static void refuse_rubbish(struct node *node, const char *line)
{
	node_leave_out(node,
		       "it sent what rdmacap would not (\"%.60s\"); see what rdmacap --version "
		       "prints there",
		       line);
}

/* Each of these returns false if the message is malformed. */

static bool take_version(struct node *node, const char *version)
{
	if (strcmp(version, VERSION) != 0)
		node_leave_out(node,
			       "it has rdmacap %.40s, and this is " VERSION
			       "; install the same on both",
			       version);
	else
		node->state = NODE_PREPARING;
	return true;
}

static bool parse_count(const char *text, uint64_t max, uint64_t *count)
{
	return g_ascii_string_to_unsigned(text, 10, 0, max, count, NULL);
}

static bool take_ready(struct node *node, const char *text)
{
	enum {
		TOKEN,
		SNIFFED,
		COUNTED,
		BOOT,
		HOST,
		FIELD_COUNT
	};
	g_auto(GStrv) fields = g_strsplit(text, " ", FIELD_COUNT);
	uint64_t sniffed, counted;

	if (g_strv_length(fields) != FIELD_COUNT ||
	    !g_regex_match_simple("^[0-9a-f]{16}$", fields[TOKEN], G_REGEX_RAW, 0) ||
	    !parse_count(fields[SNIFFED], MAX_PORTS, &sniffed) ||
	    !parse_count(fields[COUNTED], MAX_PORTS, &counted))
		return false;
	node->token = g_strdup(fields[TOKEN]);
	node->boot = g_strdup(fields[BOOT]);
	node->host = g_strdup(fields[HOST]);
	node->sniffed_ports = (uint32_t)sniffed;
	node->counted_ports = (uint32_t)counted;
	node->state = NODE_READY;
	return true;
}

static bool take_heartbeat(struct node *node, const char *text)
{
	(void)node;
	return !*text;
}

static bool take_note(struct node *node, const char *text)
{
	clear_progress();
	complain("%s: %s", node->name, text);
	return ++node->chatter <= MAX_CHATTER;
}

static bool take_lack(struct node *node, const char *text)
{
	g_auto(GStrv) fields = g_strsplit(text, " ", 2);

	if (g_strv_length(fields) != 2 || node->left_out->len >= MAX_PORTS)
		return false;
	node_leave_port_out(node, fields[0], fields[1]);
	return true;
}

static bool take_finding(struct node *node, const char *text)
{
	if (!node->finding)
		node->finding = g_strdup(text);
	return true;
}

static struct port_snapshot *newest_snapshot(const struct node *node)
{
	return &g_array_index(node->snapshots, struct port_snapshot, node->snapshots->len - 1);
}

static bool is_amid_snapshot(const struct node *node)
{
	return node->snapshots->len &&
	       newest_snapshot(node)->bytes->len != newest_snapshot(node)->size;
}

static bool take_snapshot(struct node *node, const char *text)
{
	g_auto(GStrv) fields = g_strsplit(text, " ", 2);
	struct port_snapshot snapshot;

	if (g_strv_length(fields) != 2 || !parse_count(fields[0], INT64_MAX, &snapshot.size) ||
	    is_amid_snapshot(node) ||
	    node->snapshots->len >= node->sniffed_ports + node->counted_ports)
		return false;
	node->snapshot_bytes += snapshot.size;
	if (node->snapshot_bytes > MAX_SNAPSHOT_BYTES) {
		node_leave_out(node,
			       "its snapshots are larger than %ju MiB; choose fewer ports with -i",
			       (uintmax_t)(MAX_SNAPSHOT_BYTES / MIB));
		return true;
	}
	snapshot.port = g_strdup(fields[1]);
	snapshot.bytes = g_byte_array_sized_new((guint)snapshot.size);
	g_array_append_val(node->snapshots, snapshot);
	node->state = NODE_SENDING;
	return true;
}

static bool take_data(struct node *node, const char *text)
{
	struct port_snapshot *snapshot = newest_snapshot(node);
	size_t size;
	g_autofree uint8_t *bytes = g_base64_decode(text, &size);

	if (!size || size > snapshot->size - snapshot->bytes->len)
		return false;
	g_byte_array_append(snapshot->bytes, bytes, (guint)size);
	return true;
}

/* Every port must be accounted for, or a report could be healthy without it. */
static bool take_done(struct node *node, const char *text)
{
	const uint32_t ports = MAX(node->sniffed_ports + node->counted_ports, 1);

	if (*text || is_amid_snapshot(node) || node->snapshots->len + node->left_out->len < ports)
		return false;
	node->state = NODE_DONE;
	return true;
}

static bool take_exit_status(struct node *node, const char *status)
{
	const char *said = node->remarks->len ? node->remarks->str : "it said nothing";

	if (node->state != NODE_STARTING)
		node_leave_out(node, "rdmacap ended there with status %.8s (%s); " TRY_DOCTOR,
			       status, said);
	else if (!strcmp(status, NOT_FOUND))
		node_leave_out(node,
			       "it cannot run rdmacap (%s); install it there, or run a copy on a "
			       "file system that the nodes share",
			       said);
	else
		node_leave_out(
			node,
			"its rdmacap is another version or another program (%.100s); install "
			"version " VERSION " there",
			said);
	return true;
}

static const struct {
	const char *word;
	enum node_state earliest;
	enum node_state latest;
	bool (*take)(struct node *node, const char *text);
} messages[] = {
	{ ANSWER_DATA, NODE_SENDING, NODE_SENDING, take_data },
	{ HEARTBEAT, NODE_PREPARING, NODE_CAPTURING, take_heartbeat },
	{ ANSWER_VERSION, NODE_STARTING, NODE_STARTING, take_version },
	{ ANSWER_READY, NODE_PREPARING, NODE_PREPARING, take_ready },
	{ ANSWER_NOTE, NODE_PREPARING, NODE_CAPTURING, take_note },
	{ ANSWER_LACKS, NODE_PREPARING, NODE_CAPTURING, take_lack },
	{ ANSWER_FIRED, NODE_CAPTURING, NODE_CAPTURING, take_finding },
	{ ANSWER_SNAPSHOT, NODE_CAPTURING, NODE_SENDING, take_snapshot },
	{ ANSWER_DONE, NODE_CAPTURING, NODE_SENDING, take_done },
	{ ANSWER_ENDED, NODE_STARTING, NODE_SENDING, take_exit_status },
};

static bool take_message(struct node *node, const char *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		const char *text = message_text(line, messages[i].word);

		if (text)
			return node->state >= messages[i].earliest &&
			       node->state <= messages[i].latest && messages[i].take(node, text);
	}
	return false;
}

void node_hear(struct node *node, const char *line)
{
	if (node_is_settled(node))
		return;
	if (*line != MESSAGE_MARK) {
		add_remark(node->remarks, line);
		if (++node->chatter > MAX_CHATTER)
			refuse_rubbish(node, node->remarks->str);
	} else if (strlen(line) > LONGEST_MESSAGE || !take_message(node, line)) {
		refuse_rubbish(node, line);
	} else if (node->state >= NODE_READY) {
		node->heard = now_ns(CLOCK_MONOTONIC);
	}
}

void node_lose(struct node *node)
{
	node_leave_out(node, "%s (%s); see whether it is up",
		       node->state == NODE_STARTING ? "it cannot be reached" : "contact was lost",
		       node->remarks->len ? node->remarks->str : "no cause was given");
}
