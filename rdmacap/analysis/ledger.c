// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/ledger.h"

#include <glib.h>

const struct ledger empty_ledger;

struct ledger *ledger_of(struct ledger **ledger)
{
	if (!*ledger)
		*ledger = g_new0(struct ledger, 1);
	return *ledger;
}

static bool has_first(const struct ledger *sum, const struct ledger *term, enum incident incident)
{
	return term->first[incident].frame &&
	       (!sum->first[incident].frame ||
		term->first[incident].time < sum->first[incident].time);
}

void ledger_add(struct ledger **place, const struct ledger *term)
{
	struct ledger *sum = term ? ledger_of(place) : NULL;

	if (!sum)
		return;
	if (has_first(sum, term, INCIDENT_FATAL_NAK))
		sum->fatal = term->fatal;
	if (has_first(sum, term, INCIDENT_BROKEN))
		sum->breach = term->breach;
	if (has_first(sum, term, INCIDENT_SHORT))
		sum->short_breach = term->short_breach;
	if (has_first(sum, term, INCIDENT_WRONG_CHECKSUM))
		sum->checksum_breach = term->checksum_breach;
	if (term->standstill.rounds > sum->standstill.rounds)
		sum->standstill = term->standstill;
	for (size_t i = 0; i < COUNTS; i++)
		sum->counts[i] += term->counts[i];
	for (size_t i = 0; i < INCIDENTS; i++)
		keep_first(&sum->first[i], term->first[i]);
	sum->longest_rnr = MAX(sum->longest_rnr, term->longest_rnr);
	sum->longest_reordering = MAX(sum->longest_reordering, term->longest_reordering);
	sum->icrc_swapped |= term->icrc_swapped;
}

uint64_t ledger_all_causes(const struct ledger *ledger, enum count first)
{
	uint64_t sum = 0;

	for (size_t cause = 0; cause < CAUSES; cause++)
		sum += ledger->counts[first + cause];
	return sum;
}
