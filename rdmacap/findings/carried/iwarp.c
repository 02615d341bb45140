// SPDX-License-Identifier: BSD-3-Clause
/* The symptoms of iWARP, whose reliability is TCP's. */
#include "findings/symptoms.h"

#define STUCK_ROUNDS 3U

static bool shows_termination(const struct context *context, const struct row *row,
			      struct finding *finding)
{
	(void)context;
	return row_count(row, COUNT_FATAL_NAKS) &&
	       rate(finding, SEVERITY_ERROR, 0, row->ledger->first[INCIDENT_FATAL_NAK]);
}

static void tell_termination(const struct context *context, const struct row *row, GString *text)
{
	const uintmax_t frame = row->ledger->first[INCIDENT_FATAL_NAK].frame;

	(void)context;
	if (row->ledger->fatal.is_reset)
		g_string_append_printf(text,
				       "was ended by a TCP reset from the responder in packet %ju, "
				       "with requests unanswered",
				       frame);
	else
		g_string_append_printf(text, "was ended by a Terminate message in packet %ju: %s",
				       frame, row_fatal_reason(row));
}

static bool shows_timeout(const struct context *context, const struct row *row,
			  struct finding *finding)
{
	(void)context;
	return row_count(row, COUNT_ROUNDS + CAUSE_TIMEOUT) &&
	       rate(finding,
		    row->ledger->standstill.rounds >= STUCK_ROUNDS ? SEVERITY_ERROR
								   : SEVERITY_WARNING,
		    (double)row_count(row, COUNT_STALLED + CAUSE_TIMEOUT),
		    row->ledger->first[INCIDENT_TIMEOUT]);
}

static void tell_timeout(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(
		text, "stalled for %s in %s, and sent %s again",
		duration_text((double)row_count(row, COUNT_STALLED + CAUSE_TIMEOUT)).text,
		counted(row_count(row, COUNT_ROUNDS + CAUSE_TIMEOUT), "TCP timeout").text,
		counted(row_count(row, COUNT_RESENT + CAUSE_TIMEOUT), "segment").text);
	if (row->ledger->standstill.rounds >= STUCK_ROUNDS)
		g_string_append_printf(text, "; its last %u retries got no answer",
				       row->ledger->standstill.rounds);
}

static bool shows_loss(const struct context *context, const struct row *row,
		       struct finding *finding)
{
	const uint64_t resent = row_count(row, COUNT_RESENT + CAUSE_SEQUENCE_NAK);

	(void)context;
	return resent && rate(finding, SEVERITY_WARNING, RESEND_HARM * (double)resent,
			      row->ledger->first[INCIDENT_LOSS]);
}

static void tell_loss(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(
		text, "sent %s again, in %s",
		counted(row_count(row, COUNT_RESENT + CAUSE_SEQUENCE_NAK), "TCP segment").text,
		counted(row_count(row, COUNT_ROUNDS + CAUSE_SEQUENCE_NAK), "fast retransmission")
			.text);
}

static bool shows_shut_window(const struct context *context, const struct row *row,
			      struct finding *finding)
{
	(void)context;
	return row_count(row, COUNT_RNR_NAKS) &&
	       rate(finding,
		    row->ledger->longest_rnr >= STALL_NS ? SEVERITY_WARNING : SEVERITY_NOTE,
		    (double)row_count(row, COUNT_STALLED + CAUSE_RNR),
		    row->ledger->first[INCIDENT_RNR]);
}

static void tell_shut_window(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(
		text, "stalled for %s, because the receiver closed its TCP window %s",
		duration_text((double)row_count(row, COUNT_STALLED + CAUSE_RNR)).text,
		counted(row_count(row, COUNT_RNR_NAKS), "time").text);
}

static bool shows_marks(const struct context *context, const struct row *row,
			struct finding *finding)
{
	(void)context;
	return row_count(row, COUNT_MARKS) &&
	       rate(finding, SEVERITY_NOTE, (double)row_count(row, COUNT_MARKS),
		    row->ledger->first[INCIDENT_CONGESTION]);
}

static void tell_marks(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(text, "met congestion (%s)",
			       counted(row_count(row, COUNT_MARKS), "ECN mark").text);
}

const struct symptom iwarp_symptoms[] = {
	{ FINDING_NAK, "were terminated", shows_termination, tell_termination },
	{ FINDING_TIMEOUT, "timed out", shows_timeout, tell_timeout },
	{ FINDING_LOSS, "lost TCP segments", shows_loss, tell_loss },
	{ FINDING_RNR, "found the receiver's window closed", shows_shut_window, tell_shut_window },
	{ FINDING_CONGESTION, "met congestion", shows_marks, tell_marks },
	{ 0 },
};
