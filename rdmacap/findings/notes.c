// SPDX-License-Identifier: BSD-3-Clause
#include "findings/notes.h"

#include "findings/lacks.h"
#include "findings/words.h"

void list_shortfalls(GPtrArray *sentences, const struct summary *summary)
{
	list_losses(sentences, &summary->analysis->coverage);
	if (summary->missed)
		say(sentences,
		    "The capture missed %s that the network delivered, so its counts are too low.",
		    counted(summary->missed, "packet").text);
	if (summary->gaps)
		say(sentences,
		    "Gaps of %s were neither acknowledged nor sent again; the network or the "
		    "capture lost them.",
		    counted(summary->gaps, "PSN").text);
	if (summary->unasked)
		say(sentences, "The capture has responses but no request of %s.",
		    counted(summary->unasked, "flow").text);
}

void list_notes(GPtrArray *notes, const struct summary *summary)
{
	const struct analysis *analysis = summary->analysis;

	list_shortfalls(notes, summary);
	if (!notes->len)
		say(notes, analysis->coverage.drops.ring.known
				   ? "The capture dropped nothing, and no PSN is missing."
				   : "The capture does not say whether it dropped packets; no PSN "
				     "is missing.");
	if (summary->ambiguous)
		say(notes,
		    "The pairing of %s is ambiguous: QPs between the same hosts use the same PSNs. "
		    "Their responses are listed apart, and none of their messages counts as "
		    "completed.",
		    counted(summary->ambiguous, "flow").text);
	if (summary->unanswered)
		say(notes, "The capture has no response to %s; it may hold one direction only.",
		    counted(summary->unanswered, "flow").text);
	if (summary->duplicates)
		say(notes,
		    "The capture holds a second copy of %s, as from a mirror of two ports; those "
		    "are not counted.",
		    counted(summary->duplicates, "packet").text);
	if (summary->reordered)
		say(notes, "%s came out of order without being sent again.",
		    counted(summary->reordered, "packet").text);
	if (analysis->cut)
		say(notes,
		    "The snapshot ends inside the headers of %s, which can hide NAKs; record with "
		    "-s 128 or more.",
		    counted(analysis->cut, "packet").text);
	if (analysis->clock.jumps)
		say(notes, "The time jumps %s; no latency is taken across a jump.",
		    counted(analysis->clock.jumps, "time").text);
	if (analysis->infiniband)
		say(notes, "InfiniBand's sniffer can miss retransmissions, so resend counts are "
			   "lower bounds.");
}
