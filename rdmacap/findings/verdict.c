// SPDX-License-Identifier: BSD-3-Clause
#include "findings/verdict.h"

#include "findings/notes.h"

#include <stdio.h>
#include <string.h>

#define MAX_SENTENCES 8 /* about flows, and again about rejects */

/* Starts the next item of a list, which began at `start`. */
static GString *next(GString *text, size_t start, const char *separator)
{
	return text->len > start ? g_string_append(text, separator) : text;
}

static void add_count(GString *text, size_t start, uint64_t count, const char *noun)
{
	if (count)
		g_string_append(next(text, start, ", "), counted(count, noun).text);
}

static void add_failure(GString *text, const struct fatal *fatal)
{
	const struct request *request = &fatal->request;

	g_string_append_printf(text, "failed with a NAK (%s) for PSN %u in packet %ju",
			       nak_reason(fatal->syndrome), fatal->psn, (uintmax_t)fatal->packet);
	if (!request->packet)
		return;
	g_string_append_printf(text, ", drawn by the %s in packet %ju",
			       opcodes[request->opcode].name, (uintmax_t)request->packet);
	if (opcodes[request->opcode].fields & HAS(RKEY))
		g_string_append_printf(text, " (va 0x%jx, rkey 0x%x)", (uintmax_t)request->va,
				       request->rkey);
}

static void add_resends(GString *text, const struct row *row, bool at_least)
{
	const struct trouble *own = row->own;
	size_t start;

	if (row->resent)
		g_string_append_printf(text, "sent %s%ju of %s again (",
				       at_least ? "at least " : "", (uintmax_t)row->resent,
				       counted(row->flow->requests, "packet").text);
	else
		g_string_append(text, "had to retry (");
	start = text->len;
	add_count(text, start, row->peers->sequence_naks, "sequence NAK");
	add_count(text, start, row->peers->rnr_naks, "RNR NAK");
	if (own->resent[CAUSE_READ])
		g_string_append_printf(next(text, start, ", "), "%s asked again",
				       counted(own->resent[CAUSE_READ], "READ").text);
	add_count(text, start, own->timeouts, "timeout");
	if (own->steps[CAUSE_UNKNOWN] || text->len == start)
		g_string_append_printf(next(text, start, ", "), "%s for no visible cause",
				       counted(MAX(own->steps[CAUSE_UNKNOWN], 1), "time").text);
	g_string_append_c(text, ')');
	if (own->stalled)
		g_string_append_printf(text, " and stalled for %s",
				       duration_text((double)own->stalled).text);
}

static const char *side(uint64_t before, uint64_t beyond)
{
	return !beyond ? "before" : !before ? "beyond" : "on both sides of";
}

static void add_causes(GString *text, const struct row *row, bool incomplete)
{
	const struct trouble *own = row->own;

	if (own->lost_before || own->lost_beyond)
		g_string_append_printf(
			text, "; packets were lost %s the capture point%s",
			side(own->lost_before, own->lost_beyond),
			own->lost_before && incomplete ? ", unless the capture missed them" : "");
	if (own->reordered)
		g_string_append(text, "; packets reached the capture point out of order");
	if (own->answers_lost_before)
		g_string_append(
			text, "; responses were lost between the responder and the capture point");
	if (own->answers_lost_beyond)
		g_string_append(text, "; the requester missed or ignored responses that passed the "
				      "capture point");
	if (row->peers->rnr_naks)
		g_string_append(text, "; the responder had no receive posted");
	if (row->health == HEALTH_DEAD)
		g_string_append_printf(
			text,
			"; its last %u retries of PSN %u got %s, so its retries probably ran out",
			own->fruitless, (uint32_t)own->back_to & MASK_24,
			own->cause == CAUSE_RNR ? "no further" : "no answer");
}

static void judge(GPtrArray *sentences, const struct row *row, const struct summary *summary)
{
	GString *text = g_string_append_c(g_string_new(flow_name(row).text), ' ');
	const size_t start = text->len;

	if (row->peers->fatal_naks)
		add_failure(text, &row->peers->fatal);
	if (row->resent || row->own->timeouts || row->peers->sequence_naks ||
	    row->peers->rnr_naks) {
		add_resends(next(text, start, "; it "), row, summary->analysis->infiniband);
		add_causes(text, row,
			   summary->missed || summary->analysis->coverage.drops.ring.value);
	}
	if (row->wrong_icrcs)
		g_string_append_printf(next(text, start, "; it "), "had %s with a wrong ICRC",
				       counted(row->wrong_icrcs, "packet").text);
	if (row->cnps || row->marks)
		g_string_append_printf(next(text, start, "; it "), "met congestion (%s, %s)",
				       counted(row->marks, "ECN mark").text,
				       counted(row->cnps, "CNP").text);
	g_ptr_array_add(sentences, g_string_free(g_string_append_c(text, '.'), false));
}

static void list_rejects(GPtrArray *sentences, const struct analysis *analysis)
{
	GPtrArray *rejects = sorted_members(analysis->pairing.rejects);

	for (guint i = 0; i < MIN(rejects->len, MAX_SENTENCES); i++) {
		const struct reject *reject = rejects->pdata[i];

		say(sentences, "%s rejected %s from %s%s: %s (reason %u).",
		    address_text(&reject->key.from).text, counted(reject->count, "connection").text,
		    address_text(&reject->key.to).text,
		    reject->key.detail ? words_of(" to port %u", reject->key.detail - 1).text : "",
		    cm_reject_reason(reject->key.number), reject->key.number);
	}
	if (rejects->len > MAX_SENTENCES)
		say(sentences, "--json lists %s.",
		    counted(rejects->len - MAX_SENTENCES, "more reject").text);
	g_ptr_array_unref(rejects);
}

static void list_port(GPtrArray *sentences, const struct summary *summary)
{
	const struct analysis *analysis = summary->analysis;
	uint64_t wrong_icrcs = analysis->wrong_icrcs,
		 cnps = analysis->traffic[TRAFFIC_CNP].messages;
	GString *priorities = g_string_new(NULL);

	for (guint i = 0; i < summary->rows->len; i++) {
		wrong_icrcs -= MIN(wrong_icrcs, summary_row(summary, i)->wrong_icrcs);
		cnps -= MIN(cnps, summary_row(summary, i)->cnps);
	}
	if (wrong_icrcs)
		say(sentences, "%s outside the flows had a wrong ICRC.",
		    counted(wrong_icrcs, "packet").text);
	if (cnps)
		say(sentences, "The port carried %s for QPs that are paired with no flow.",
		    counted(cnps, "CNP").text);
	for (uint32_t i = 0; i < 8; i++)
		if (analysis->paused >> i & 1)
			g_string_append_printf(priorities, "%s %u",
					       priorities->len ? "," : " for priority", i);
	if (analysis->traffic[TRAFFIC_PAUSE].messages)
		say(sentences, "The port carried %s%s.",
		    counted(analysis->traffic[TRAFFIC_PAUSE].messages, "pause frame").text,
		    priorities->str);
	g_string_free(priorities, true);
}

static void say_all_is_well(struct verdict *verdict, const struct summary *summary)
{
	const struct analysis *analysis = summary->analysis;
	GString *held = g_string_new(NULL);

	for (size_t i = 0; i < TRAFFICS; i++)
		if (analysis->traffic[i].messages)
			g_string_append_printf(next(held, 0, ", "), "%ju %s",
					       (uintmax_t)analysis->traffic[i].messages,
					       traffic_names[i].words);
	verdict->healthy = summary->rows->len;
	if (verdict->healthy)
		say(verdict->findings,
		    "Healthy: %s, with no resend, NAK, congestion or wrong ICRC in the capture.",
		    counted(summary_flows(summary), "flow").text);
	else if (analysis->coverage.failed)
		say(verdict->findings, "No flow is in the part of the input that could be read.");
	else if (held->len)
		say(verdict->findings,
		    "No RoCE or InfiniBand flow is in the capture. Its packets are: %s.%s",
		    held->str,
		    analysis->traffic[TRAFFIC_TCP].messages
			    ? " iWARP counts as TCP; rdmacap print decodes it."
			    : "");
	else
		say(verdict->findings, "The capture holds no packets%s.",
		    analysis->coverage.filtered ? " that pass the filter" : "");
	g_string_free(held, true);
}

void verdict_make(struct verdict *verdict, const struct summary *summary)
{
	guint troubled = 0, i = 0;

	*verdict = (struct verdict){ g_ptr_array_new_with_free_func(g_free),
				     g_ptr_array_new_with_free_func(g_free), false };
	while (troubled < summary->rows->len && summary_row(summary, troubled)->health)
		troubled++;
	for (; i < MIN(troubled, MAX_SENTENCES) && summary_row(summary, i)->health >= HEALTH_DEAD;
	     i++)
		judge(verdict->findings, summary_row(summary, i), summary);
	list_rejects(verdict->findings, summary->analysis);
	for (; i < MIN(troubled, MAX_SENTENCES); i++)
		judge(verdict->findings, summary_row(summary, i), summary);
	if (troubled > i)
		say(verdict->findings, "%s had trouble too; --json lists them all.",
		    counted(troubled - i, "more flow").text);
	list_port(verdict->findings, summary);
	if (!verdict->findings->len)
		say_all_is_well(verdict, summary);
	list_notes(verdict->notes, summary);
}

void verdict_free(struct verdict *verdict)
{
	g_ptr_array_unref(verdict->findings);
	g_ptr_array_unref(verdict->notes);
}
