// SPDX-License-Identifier: BSD-3-Clause
/* The symptoms of packets that are wrong in themselves. */
#include "findings/symptoms.h"

/* A wrong packet is dropped, so a flow that had some and never sent anything again had none. */
static bool is_the_captures_doing(const struct context *context, const struct row *row)
{
	const bool answered_dc = row->transport == TRANSPORT_DC && row->responses;
	const bool undisturbed = !row_resent(row) && !row_count(row, COUNT_SEQUENCE_NAKS);

	return row_count(row, COUNT_ACCEPTED_DESPITE) ||
	       (undisturbed && (context->altered || answered_dc));
}

static const char captures_doing[] =
	"; such packets were acknowledged, so the capture altered them, not the network";

static bool shows_wrong_icrc(const struct context *context, const struct row *row,
			     struct finding *finding)
{
	return row_count(row, COUNT_WRONG_ICRCS) &&
	       rate(finding, is_the_captures_doing(context, row) ? SEVERITY_NOTE : SEVERITY_WARNING,
		    RESEND_HARM * (double)row_count(row, COUNT_WRONG_ICRCS),
		    row->ledger->first[INCIDENT_WRONG_ICRC]);
}

static void tell_wrong_icrc(const struct context *context, const struct row *row, GString *text)
{
	g_string_append_printf(text, "had %s with a wrong ICRC",
			       counted(row_count(row, COUNT_WRONG_ICRCS), "packet").text);
	if (is_the_captures_doing(context, row))
		g_string_append(text, captures_doing);
	else if (row->ledger->icrc_swapped)
		g_string_append(text, ": its bytes are in the wrong order, and should be sent "
				      "least significant first");
	else
		g_string_append(text, "; a link corrupts them, or the sender sums them wrongly "
				      "(rdmacap print -v has the right values)");
}

/* The responder checks these, so if it accepted the packet they were right when it got them. */
static bool is_excused(const struct context *context, const struct row *row, struct breach breach)
{
	return rule_is_enforced(breach.rule) &&
	       (breach.rule == RULE_IP_CHECKSUM ? is_the_captures_doing(context, row)
						: row_count(row, COUNT_ACCEPTED_DESPITE));
}

static bool shows_breach(const struct context *context, const struct row *row, enum count count,
			 enum incident incident, struct breach breach, struct finding *finding)
{
	return row_count(row, count) &&
	       rate(finding, is_excused(context, row, breach) ? SEVERITY_NOTE : SEVERITY_ERROR,
		    RESEND_HARM * (double)row_count(row, count), row->ledger->first[incident]);
}

static void tell_breach(const struct context *context, const struct row *row, enum count count,
			enum incident incident, struct breach breach, GString *text)
{
	g_string_append_printf(text, "broke the protocol in %s: in packet %ju %s%s",
			       counted(row_count(row, count), "packet").text,
			       (uintmax_t)row->ledger->first[incident].frame,
			       breach_text(breach).text,
			       is_excused(context, row, breach) ? captures_doing : "");
}

static bool shows_broken(const struct context *context, const struct row *row,
			 struct finding *finding)
{
	return shows_breach(context, row, COUNT_BROKEN, INCIDENT_BROKEN, row_ledger(row)->breach,
			    finding);
}

static void tell_broken(const struct context *context, const struct row *row, GString *text)
{
	tell_breach(context, row, COUNT_BROKEN, INCIDENT_BROKEN, row->ledger->breach, text);
}

static bool shows_short(const struct context *context, const struct row *row,
			struct finding *finding)
{
	return !context->snapshot->sum.counts[COUNT_TRIMMED] &&
	       shows_breach(context, row, COUNT_SHORT, INCIDENT_SHORT,
			    row_ledger(row)->short_breach, finding);
}

static void tell_short(const struct context *context, const struct row *row, GString *text)
{
	tell_breach(context, row, COUNT_SHORT, INCIDENT_SHORT, row->ledger->short_breach, text);
}

static bool shows_checksum(const struct context *context, const struct row *row,
			   struct finding *finding)
{
	return shows_breach(context, row, COUNT_WRONG_CHECKSUMS, INCIDENT_WRONG_CHECKSUM,
			    row_ledger(row)->checksum_breach, finding);
}

static void tell_checksum(const struct context *context, const struct row *row, GString *text)
{
	tell_breach(context, row, COUNT_WRONG_CHECKSUMS, INCIDENT_WRONG_CHECKSUM,
		    row->ledger->checksum_breach, text);
}

static bool shows_two_dscps(const struct context *context, const struct row *row,
			    struct finding *finding)
{
	(void)context;
	return row->requests && row->responses &&
	       row->requests_framing.dscp != row->responses_framing.dscp &&
	       row->requests_framing.dscp >= 0 && row->responses_framing.dscp >= 0 &&
	       rate(finding, SEVERITY_NOTE, 0, row->began);
}

static void tell_two_dscps(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(text,
			       "sends requests with DSCP %d and gets responses with DSCP %d; if "
			       "only one of them is lossless, the other direction can lose packets",
			       row->requests_framing.dscp, row->responses_framing.dscp);
}

static bool shows_two_versions(const struct context *context, const struct row *row,
			       struct finding *finding)
{
	(void)context;
	return row->requests && row->responses &&
	       row->requests_framing.kind != row->responses_framing.kind &&
	       rate(finding, SEVERITY_NOTE, 1, row->began);
}

static void tell_two_versions(const struct context *context, const struct row *row, GString *text)
{
	(void)context;
	g_string_append_printf(text,
			       "sends requests as %s and gets responses as %s; the two ends chose "
			       "GID indexes of different versions",
			       protocol_name(row->requests_framing.kind),
			       protocol_name(row->responses_framing.kind));
}

const struct symptom packet_symptoms[] = {
	{ FINDING_MALFORMED, "broke the protocol", shows_broken, tell_broken },
	{ FINDING_MALFORMED, "had packets that are too short", shows_short, tell_short },
	{ FINDING_MALFORMED, "had wrong IP checksums", shows_checksum, tell_checksum },
	{ FINDING_ICRC, "had wrong ICRCs", shows_wrong_icrc, tell_wrong_icrc },
	{ FINDING_REMARKED, "use another RoCE version in each direction", shows_two_versions,
	  tell_two_versions },
	{ FINDING_REMARKED, "use another DSCP in each direction", shows_two_dscps, tell_two_dscps },
	{ 0 },
};
