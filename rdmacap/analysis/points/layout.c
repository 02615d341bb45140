// SPDX-License-Identifier: BSD-3-Clause
/* Each field of a snapshot, in order, with the most that its readers can bear. */
#include "analysis/points/layout.h"

#include <string.h>

#include "analysis/points/layout-commands.h"

#define MOST_TIMELINE_SHIFT 53

/* A snapshot has the traces of its worst flows only. The last may overrun the room. */
#define MOST_TRACES 32U
#define TRACE_ROOM ((size_t)160 * 1024)

/* What a flow can be the worst by: each of a ledger's counts, and then these. */
enum measure {
	MEASURE_STANDSTILL = COUNTS,
	MEASURE_RNR_WAIT,
	MEASURE_SILENCE,
	MEASURE_BYTES,
	MEASURES,
};

struct chosen_trace {
	uint32_t row;
	GString *bytes;
};

struct layout {
	struct codec *codec;
	struct snapshot *snapshot;
	GHashTable *hosts;  /* that have been read, so that rows share them */
	GHashTable *owners; /* likewise, by their texts */
};

static bool is_reading(const struct layout *layout)
{
	return !layout->codec->written;
}

static void code_address(struct codec *codec, struct address *address)
{
	const uint32_t kind = CODE(codec, address->kind, ADDRESS_IPV6);
	const void *bytes = codec_bytes(codec, address->bytes, kind);

	if (kind && kind != ADDRESS_LID && kind != ADDRESS_IPV4 && kind != ADDRESS_MAC &&
	    kind != ADDRESS_IPV6)
		codec_fail(codec);
	if (bytes)
		memmove(address->bytes, bytes, kind);
}

static void code_key(struct codec *codec, struct key *key)
{
	code_address(codec, &key->from);
	code_address(codec, &key->to);
	CODE(codec, key->number, UINT32_MAX);
	CODE(codec, key->detail, UINT32_MAX);
}

static void code_moment(const struct layout *layout, struct moment *moment)
{
	code_moment_at(layout->codec, moment, layout->snapshot->point);
}

static void code_interval(struct codec *codec, struct interval *interval)
{
	CODE_NEAR(codec, interval->from, 0);
	CODE_NEAR(codec, interval->until, interval->from);
}

static void code_breach(struct codec *codec, struct breach *breach)
{
	CODE(codec, breach->value, UINT32_MAX);
	CODE(codec, breach->right, UINT32_MAX);
	CODE(codec, breach->rule, RULES - 1);
}

static void code_ledger(const struct layout *layout, struct ledger *ledger)
{
	struct codec *codec = layout->codec;

	for (size_t i = 0; i < COUNTS; i++)
		CODE_COUNT(codec, ledger->counts[i]);
	for (size_t i = 0; i < INCIDENTS; i++)
		code_moment(layout, &ledger->first[i]);
	CODE_NEAR(codec, ledger->longest_rnr, 0);
	CODE_NEAR(codec, ledger->longest_reordering, 0);
	CODE(codec, ledger->fatal.psn, MASK_24);
	CODE(codec, ledger->fatal.syndrome, UINT8_MAX);
	CODE(codec, ledger->fatal.opcode, UINT8_MAX);
	CODE_COUNT(codec, ledger->fatal.request_frame);
	CODE(codec, ledger->fatal.va, UINT64_MAX);
	CODE(codec, ledger->fatal.rkey, UINT32_MAX);
	CODE(codec, ledger->fatal.termination, UINT32_MAX);
	CODE_FLAG(codec, ledger->fatal.is_reset);
	if (ledger->fatal.request_frame && !opcodes[ledger->fatal.opcode].name)
		codec_fail(codec);
	CODE(codec, ledger->standstill.rounds, INT32_MAX);
	CODE(codec, ledger->standstill.psn, MASK_24);
	CODE(codec, ledger->standstill.payload, UINT16_MAX);
	CODE_FLAG(codec, ledger->standstill.full);
	CODE(codec, ledger->standstill.cause, CAUSES - 1);
	code_breach(codec, &ledger->breach);
	code_breach(codec, &ledger->short_breach);
	code_breach(codec, &ledger->checksum_breach);
	CODE_FLAG(codec, ledger->icrc_swapped);
}

static void code_tally(struct codec *codec, struct tally *tally)
{
	CODE_COUNT(codec, tally->messages);
	CODE_COUNT(codec, tally->bytes);
}

/* Rows with the same hosts share one key, and are known by its address. */
static const struct key *code_hosts(const struct layout *layout, const struct key *hosts)
{
	struct key key = hosts ? *hosts : (struct key){ 0 };

	code_key(layout->codec, &key);
	if (!is_reading(layout))
		return hosts;
	key.number = key.detail = 0;
	hosts = g_hash_table_lookup(layout->hosts, &key);
	return hosts
		       ?: snapshot_keep(layout->snapshot,
					table_add(layout->hosts, &key, sizeof(key)));
}

/* As the text that a recording has, which its reader makes safe. */
static const struct owner *code_owner(const struct layout *layout, const struct owner *owner)
{
	g_autofree char *written =
		owner ? owner_text(&(struct qp_owner){ .qp = 1, NO_QP, .owner = *owner }) : NULL;
	char *text = codec_text(layout->codec, written);
	struct qp_owner *fact = text ? g_hash_table_lookup(layout->owners, text) : NULL;
	const char *port;

	if (is_reading(layout) && text && !fact) {
		fact = snapshot_keep(layout->snapshot, owner_parse(text, strlen(text), 0, &port));
		g_hash_table_insert(layout->owners, g_steal_pointer(&text), fact);
	}
	g_free(text);
	return fact ? &fact->owner : NULL;
}

static void code_row_counts(struct codec *codec, struct row *row)
{
	CODE_COUNT(codec, row->requests);
	CODE_COUNT(codec, row->responses);
	CODE_COUNT(codec, row->sent_bytes);
	code_tally(codec, &row->estimate);
	for (size_t verb = 0; verb < VERB_ACK; verb++)
		code_tally(codec, &row->completed[verb]);
	code_quantiles(codec, &row->ack_latency);
	code_quantiles(codec, &row->read_latency);
}

static void code_row(const struct layout *layout, struct row *row)
{
	struct codec *codec = layout->codec;

	row->hosts = code_hosts(layout, row->hosts);
	CODE_OPTIONAL(codec, row->requester_qp, MASK_24);
	CODE_OPTIONAL(codec, row->responder_qp, MASK_24);
	CODE(codec, row->flows, UINT32_MAX);
	CODE(codec, row->port, UINT16_MAX);
	CODE(codec, row->peer_port, UINT16_MAX);
	CODE(codec, row->service_port, UINT16_MAX);
	CODE(codec, row->snapshot_needed, UINT16_MAX);
	CODE(codec, row->protocol, PROTOCOLS - 1);
	if (row->snapshot_needed && !may_follow_commands(row->protocol))
		codec_fail(codec);
	CODE(codec, row->largest_answered, UINT16_MAX);
	CODE(codec, row->transport, UINT8_MAX >> TRANSPORT_SHIFT);
	if (!row_transport(row))
		codec_fail(codec);
	CODE(codec, row->pairing, ROW_POOLED);
	CODE_FLAG(codec, row->icrc_checked);
	CODE_FLAG(codec, row->both_ways);
	code_framing(codec, &row->requests_framing);
	code_framing(codec, &row->responses_framing);
	row->requester_owner = code_owner(layout, row->requester_owner);
	row->responder_owner = code_owner(layout, row->responder_owner);
	code_row_counts(codec, row);
	code_moment(layout, &row->began);
	CODE_NEAR(codec, row->ended, row->began.time);
	if (codec_number(codec, row->unanswered_since != INT64_MAX, true))
		CODE_NEAR(codec, row->unanswered_since, row->ended);
	else
		row->unanswered_since = INT64_MAX;
	code_interval(codec, &row->longest_silence);
	if (codec_number(codec, !!row->ledger, true))
		code_ledger(layout, ledger_of(&row->ledger));
	if (codec_number(codec, !!row->commands, follows_commands(row->protocol)))
		row->commands =
			code_commands(codec, row->commands, row->protocol, layout->snapshot->point);
}

/* A list grows as it is read, so that a false count costs no memory. */
static void *member_of(const struct layout *layout, GArray *array, guint index)
{
	if (is_reading(layout))
		g_array_set_size(array, index + 1);
	return array->data + (size_t)index * g_array_get_element_size(array);
}

static void *pointed_member_of(const struct layout *layout, GPtrArray *array, guint index,
			       size_t size)
{
	if (is_reading(layout))
		g_ptr_array_add(array, snapshot_keep(layout->snapshot, g_malloc0(size)));
	return array->pdata[index];
}

#define EACH_CODED(index, codec, array)                                                            \
	for (guint index = 0, count = codec_count(codec, (array)->len);                            \
	     (index) < count && !(codec)->failed;                                                  \
	     (index)++) /* NOLINT(bugprone-macro-parentheses) */

static void code_rows(const struct layout *layout)
{
	GArray *rows = layout->snapshot->rows;

	EACH_CODED(i, layout->codec, rows) {
		struct row *row = member_of(layout, rows, i), written = *row;

		code_row(layout, is_reading(layout) ? row : &written);
	}
}

static void code_trails(const struct layout *layout)
{
	struct snapshot *snapshot = layout->snapshot;
	struct codec *codec = layout->codec;
	size_t offset = 0;
	const char *bytes;

	if (is_reading(layout))
		snapshot->trails = g_array_new(false, true, sizeof(struct packed_trail));
	EACH_CODED(i, codec, snapshot->trails) {
		struct packed_trail *trail = member_of(layout, snapshot->trails, i);

		if (CODE(codec, trail->row, UINT32_MAX) >= snapshot->rows->len)
			codec_fail(codec);
		trail->size = codec_count(codec, trail->size);
		trail->offset = offset;
		offset += trail->size;
	}
	bytes = codec_bytes(codec, is_reading(layout) ? NULL : snapshot->trail_bytes->str, offset);
	if (is_reading(layout) && bytes)
		snapshot->trail_bytes = g_string_new_len(bytes, (gssize)offset);
}

static uint64_t measure_of(const struct row *row, uint32_t measure)
{
	switch (measure) {
	case MEASURE_STANDSTILL:
		return row_ledger(row)->standstill.rounds;
	case MEASURE_RNR_WAIT:
		return (uint64_t)row_ledger(row)->longest_rnr;
	case MEASURE_SILENCE:
		return (uint64_t)(row->longest_silence.until - row->longest_silence.from);
	case MEASURE_BYTES:
		return row->sent_bytes;
	default:
		return row_count(row, measure);
	}
}

/* Of the rows that have a trace and are not taken. It is past the last if all measure 0. */
static uint32_t worst_row(const struct snapshot *snapshot, uint32_t measure, const bool *taken)
{
	uint32_t worst = snapshot->rows->len;
	uint64_t most = 0;

	for (uint32_t i = 0; i < snapshot->rows->len; i++) {
		const struct row *row = snapshot_row(snapshot, i);

		if (row->trace && !taken[i] && measure_of(row, measure) > most) {
			most = measure_of(row, measure);
			worst = i;
		}
	}
	return worst;
}

/* A finding names the worst flow with some symptom, so the measures take turns. */
static uint32_t choose_traces(const struct snapshot *snapshot, struct chosen_trace *chosen)
{
	bool *taken = g_new0(bool, snapshot->rows->len + 1);
	bool exhausted[MEASURES] = { 0 };
	uint32_t count = 0;
	size_t size = 0;

	for (uint32_t turn = 0;
	     turn < MEASURES * MOST_TRACES && count < MOST_TRACES && size < TRACE_ROOM; turn++) {
		const uint32_t measure = turn % MEASURES;
		const uint32_t row = exhausted[measure] ? snapshot->rows->len
							: worst_row(snapshot, measure, taken);

		exhausted[measure] = row == snapshot->rows->len;
		if (exhausted[measure])
			continue;
		taken[row] = true;
		chosen[count] =
			(struct chosen_trace){ row,
					       trace_pack(snapshot_row(snapshot, row)->trace) };
		size += chosen[count++].bytes->len;
	}
	g_free(taken);
	return count;
}

static void code_trace(struct codec *codec, struct trace *trace)
{
	for (size_t mark = 0; mark < MARKS; mark++)
		CODE_COUNT(codec, trace->events[mark]);
	CODE(codec, trace->packed_size, TRACE_ROOM);
	trace->packed = codec_bytes(codec, trace->packed, trace->packed_size);
}

static void write_traces(struct codec *codec, const struct snapshot *snapshot)
{
	struct chosen_trace chosen[MOST_TRACES];
	const uint32_t count = choose_traces(snapshot, chosen);

	codec_number(codec, count, MOST_TRACES);
	for (uint32_t i = 0; i < count; i++) {
		g_autoptr(GString) bytes = chosen[i].bytes;
		struct trace trace = *snapshot_row(snapshot, chosen[i].row)->trace;

		trace.packed = bytes->str;
		trace.packed_size = (uint32_t)bytes->len;
		codec_number(codec, chosen[i].row, UINT32_MAX);
		code_trace(codec, &trace);
	}
}

static void read_traces(struct codec *codec, struct snapshot *snapshot)
{
	for (uint64_t left = codec_number(codec, 0, MOST_TRACES); left; left--) {
		const uint32_t row = (uint32_t)codec_number(codec, 0, UINT32_MAX);
		struct trace *trace = snapshot_keep(snapshot, g_new0(struct trace, 1));

		code_trace(codec, trace);
		if (codec->failed || row >= snapshot->rows->len || !trace->packed_size) {
			codec_fail(codec);
			return;
		}
		trace->packed = snapshot_keep(snapshot, memcpy(g_malloc(trace->packed_size),
							       trace->packed, trace->packed_size));
		snapshot_row(snapshot, row)->trace = trace;
	}
}

static void code_history(const struct layout *layout, struct pauser *pauser)
{
	struct history history = pauser_history(pauser);
	struct codec *codec = layout->codec;
	int64_t before = 0;

	CODE(codec, history.count, HISTORY_RISES);
	for (struct rise *rise = history.rises; rise < history.rises + history.count; rise++) {
		before = CODE_NEAR(codec, rise->from, before);
		CODE_NEAR(codec, rise->until, rise->from);
		CODE_COUNT(codec, rise->amount);
	}
	if (is_reading(layout) && history.count) {
		pauser->history = snapshot_keep(layout->snapshot, g_new(struct history, 1));
		*pauser->history = history;
	}
}

static void code_volume(struct codec *codec, struct volume *volume)
{
	CODE_COUNT(codec, volume->packets);
	CODE_COUNT(codec, volume->bytes);
}

static void code_stray(const struct layout *layout, struct stray *stray)
{
	CODE_COUNT(layout->codec, stray->packets);
	code_moment(layout, &stray->first);
	code_breach(layout->codec, &stray->breach);
}

static void code_timeline(struct codec *codec, struct timeline *timeline)
{
	CODE(codec, timeline->shift, MOST_TIMELINE_SHIFT);
	CODE(codec, timeline->used, TIMELINE_BINS);
	for (uint32_t i = 0; i < timeline->used; i++)
		CODE_COUNT(codec, timeline->bytes[i]);
}

static void code_totals(const struct layout *layout, struct totals *totals)
{
	struct codec *codec = layout->codec;

	CODE_COUNT(codec, totals->clock.packets);
	CODE(codec, totals->clock.first_stamp, UINT64_MAX);
	if (CODE_NEAR(codec, totals->clock.latest, 0) < 0)
		codec_fail(codec);
	CODE_COUNT(codec, totals->clock.jumps);
	for (size_t i = 0; i < TRAFFICS; i++)
		code_volume(codec, &totals->traffic[i]);
	CODE_COUNT(codec, totals->headers_cut);
	CODE_FLAG(codec, totals->answers_cut);
	CODE_COUNT(codec, totals->checked_icrcs);
	CODE_COUNT(codec, totals->wrong_icrcs);
	code_stray(layout, &totals->wrong_icrc);
	code_stray(layout, &totals->broken);
	CODE_FLAG(codec, totals->infiniband);
	code_timeline(codec, &totals->timeline);
}

static void code_port(const struct layout *layout)
{
	const struct snapshot *snapshot = layout->snapshot;
	struct codec *codec = layout->codec;

	EACH_CODED(i, codec, snapshot->pairs) {
		struct host_pair *pair =
			pointed_member_of(layout, snapshot->pairs, i, sizeof(*pair));

		code_key(codec, &pair->key);
		code_volume(codec, &pair->volume);
	}
	EACH_CODED(i, codec, snapshot->pausers) {
		struct pauser *pauser = member_of(layout, snapshot->pausers, i);

		code_key(codec, &pauser->key);
		CODE_COUNT(codec, pauser->frames);
		code_moment(layout, &pauser->first);
		CODE_NEAR(codec, pauser->total, 0);
		code_interval(codec, &pauser->longest);
		code_history(layout, pauser);
	}
	EACH_CODED(i, codec, snapshot->cm_failures) {
		struct cm_failure *failure =
			pointed_member_of(layout, snapshot->cm_failures, i, sizeof(*failure));

		code_key(codec, &failure->key);
		CODE(codec, failure->end, HANDSHAKE_MPA_REJECTED);
		CODE(codec, failure->port, UINT16_MAX);
		CODE_COUNT(codec, failure->connections);
		CODE_COUNT(codec, failure->messages);
		code_moment(layout, &failure->first);
	}
}

void code_snapshot(struct codec *codec, struct snapshot *snapshot)
{
	const struct layout layout = { codec, snapshot, table_new(NULL),
				       g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     NULL) };

	code_totals(&layout, &snapshot->totals);
	CODE_FLAG(codec, snapshot->coverage.failed);
	CODE_FLAG(codec, snapshot->coverage.filtered);
	CODE_COUNT(codec, snapshot->coverage.missing_parts);
	code_ledger(&layout, &snapshot->sum);
	CODE_COUNT(codec, snapshot->flows);
	CODE_COUNT(codec, snapshot->stray_cnps);
	CODE_COUNT(codec, snapshot->unframed_bytes);
	code_timeline(codec, &snapshot->resent);
	code_rows(&layout);
	code_trails(&layout);
	if (is_reading(&layout))
		read_traces(codec, snapshot);
	else
		write_traces(codec, snapshot);
	code_port(&layout);
	g_hash_table_unref(layout.hosts);
	g_hash_table_unref(layout.owners);
}
