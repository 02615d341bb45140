/* SPDX-License-Identifier: BSD-3-Clause */
/* Each flow's two directions put together, worst first, and what the whole capture lacks. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "analysis/analysis.h"

/* In rising order. */
enum health {
	HEALTH_GOOD,
	HEALTH_CONGESTED,
	HEALTH_LOSSY,
	HEALTH_CORRUPT,
	HEALTH_DEAD,
	HEALTH_FAILED,
};

enum row_pairing {
	ROW_PAIRED,
	ROW_UNPAIRED,
	ROW_AMBIGUOUS,
};

struct row {
	const struct flow *flow;
	const struct trouble *own; /* never NULL */
	const struct trouble *peers;
	struct address requester;
	struct address responder;
	int32_t requester_qp; /* or -1 */
	int32_t responder_qp;
	enum health health;
	enum row_pairing pairing;
	struct tally completed;
	uint64_t responses;
	uint64_t resent;
	uint64_t sent_bytes;
	uint64_t cnps;
	uint64_t marks;
	uint64_t wrong_icrcs;
	uint64_t missed; /* packets that arrived without the capture seeing them */
	uint64_t gaps;	 /* packets that are missing, and nothing says why */
	double seconds;
};

struct summary {
	const struct analysis *analysis;
	GArray *rows;
	uint64_t missed;
	uint64_t gaps;
	uint64_t duplicates;
	uint64_t reordered;
	uint64_t ambiguous; /* flows */
	uint64_t apart;	    /* rows that hold only the responses to those */
	uint64_t unanswered;
	uint64_t unasked; /* flows of which only responses were seen */
};

void summary_make(struct summary *summary, const struct analysis *analysis);

/* Members of a table of talks or rejects, in a fixed order. The caller unrefs it. */
GPtrArray *sorted_members(GHashTable *table);

static inline const struct row *summary_row(const struct summary *summary, size_t index)
{
	return &g_array_index(summary->rows, struct row, index);
}

static inline uint64_t summary_flows(const struct summary *summary)
{
	return summary->rows->len - summary->apart;
}

static inline double row_goodput(const struct row *row)
{
	return row->seconds > 0 ? 8 * (double)row->completed.bytes / row->seconds : 0;
}

static inline const char *row_transport(const struct row *row)
{
	static const char *const names[] = { [TRANSPORT_RC] = "RC",
					     [TRANSPORT_UC] = "UC",
					     [TRANSPORT_UD] = "UD",
					     [TRANSPORT_XRC] = "XRC" };

	return names[row->flow->transport];
}

#endif
