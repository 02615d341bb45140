// SPDX-License-Identifier: BSD-3-Clause
#include "render/monitor/record.h"

static void free_port(void *member)
{
	struct port_record *port = member;

	counter_set_clear(&port->counters);
	g_array_unref(port->series);
	g_free(port->name);
	g_free(port);
}

static void clear_finding(void *finding)
{
	g_free(((struct noted_finding *)finding)->text);
}

void record_start(struct monitor_record *record)
{
	*record = (struct monitor_record){ .ports = g_ptr_array_new_with_free_func(free_port),
					   .findings = g_array_new(false, false,
								   sizeof(struct noted_finding)),
					   .time = now_ns(CLOCK_REALTIME),
					   .running = true };
	g_array_set_clear_func(record->findings, clear_finding);
}

void record_free(struct monitor_record *record)
{
	g_ptr_array_unref(record->ports);
	g_array_unref(record->findings);
	g_free(record->not_sampled);
}

struct port_record *record_port(struct monitor_record *record, const char *name)
{
	struct port_record *port;

	for (guint i = 0; i < record->ports->len; i++) {
		port = record->ports->pdata[i];
		if (!strcmp(port->name, name))
			return port;
	}
	port = g_new0(struct port_record, 1);
	port->name = g_strdup(name);
	port->series = g_array_new(false, false, sizeof(struct peer_series));
	g_ptr_array_add(record->ports, port);
	return port;
}

static struct port_record *port_at(struct monitor_record *record, const struct snapshot *snapshot,
				   uint32_t point)
{
	return record_port(record, points_at(snapshot->coverage.points, point)->origin.port);
}

void record_begin_interval(struct monitor_record *record)
{
	for (guint i = 0; i < record->ports->len; i++) {
		struct port_record *port = record->ports->pdata[i];

		counter_set_clear(&port->counters);
		g_array_set_size(port->series, 0);
		port->recent = (struct port_counts){ 0 };
		port->drops = NO_DROPS;
	}
	g_array_set_size(record->findings, 0);
	g_clear_pointer(&record->not_sampled, g_free);
	record->health = INCONCLUSIVE;
}

static enum health note_findings(struct monitor_record *record, struct snapshot *snapshot)
{
	struct verdict verdict;
	enum health health;

	verdict_make(&verdict, snapshot);
	for (guint i = 0; i < verdict.findings->len; i++) {
		const struct finding *finding = &g_array_index(verdict.findings, struct finding, i);
		struct port_record *port = port_at(record, snapshot, finding->at.point);
		const struct noted_finding noted = { port, finding->kind, finding->severity,
						     g_strdup(finding->text) };

		g_array_append_val(record->findings, noted);
		port->recent.findings[finding->kind] += finding->severity > SEVERITY_NOTE;
	}
	health = verdict.health;
	verdict_free(&verdict);
	return health;
}

static int by_name(const void *left, const void *right)
{
	const struct peer_series *a = left, *b = right;

	return strcmp(a->job, b->job) ?: strcmp(a->peer.text, b->peer.text);
}

static int worst_first(const void *left, const void *right)
{
	return figures_compare(&((const struct peer_series *)left)->figures,
			       &((const struct peer_series *)right)->figures);
}

/* From one series for each flow to one for each job and peer. */
static void merge_series(GArray *all)
{
	struct peer_series *series;
	guint kept = 0;

	g_array_sort(all, by_name);
	series = (void *)all->data;
	for (guint i = 0; i < all->len; i++)
		if (kept && !by_name(&series[kept - 1], &series[i]))
			figures_add(&series[kept - 1].figures, &series[i].figures);
		else
			series[kept++] = series[i];
	g_array_set_size(all, kept);
}

static void bound_series(GArray *all)
{
	struct peer_series rest = { .peer = { OTHER_PEERS } };

	g_array_sort(all, worst_first);
	if (all->len <= MAX_SERIES)
		return;
	for (guint i = MAX_SERIES; i < all->len; i++)
		figures_add(&rest.figures, &g_array_index(all, struct peer_series, i).figures);
	g_array_set_size(all, MAX_SERIES);
	g_array_append_val(all, rest);
}

void record_sample(struct monitor_record *record, struct snapshot *snapshot, double seconds)
{
	const struct points *points = snapshot->coverage.points;

	record->health = note_findings(record, snapshot);
	for (guint i = 0; i < snapshot->rows->len; i++) {
		const struct row *row = snapshot_row(snapshot, i);
		struct port_record *port = port_at(record, snapshot, row->began.point);
		struct peer_series series = { "", address_text(row_peer(row, points)),
					      figures_of(row) };

		if (row_owner(row) && row_owner(row)->job)
			g_strlcpy(series.job, row_owner(row)->job, sizeof(series.job));
		g_array_append_val(port->series, series);
		figures_add(&port->recent.flows, &series.figures);
	}
	for (uint32_t i = 0; i < points->all->len; i++) {
		struct port_record *port = port_at(record, snapshot, i);

		merge_series(port->series);
		bound_series(port->series);
		port->recent.sampled_seconds = seconds;
		port->recent.packets = snapshot_packets_at(snapshot, i);
		port->drops = points_at(points, i)->drops;
		port->recent.dropped = port->drops.ring.value;
	}
	/* The ports of a capture share one limit. */
	port_at(record, snapshot, 0)->recent.shed = snapshot->shed;
}

void record_counters(struct monitor_record *record, struct snapshot *snapshot)
{
	const struct points *points = snapshot->coverage.points;

	if (note_findings(record, snapshot) == TROUBLE)
		record->health = TROUBLE;
	for (uint32_t i = 0; i < points->all->len; i++) {
		struct port_record *port = port_at(record, snapshot, i);

		counter_set_add(&port->counters, &points_at(points, i)->counters);
		port->recent.counters = port_figures_of(&port->counters);
	}
}

static void add_counts(struct port_counts *sum, const struct port_counts *term)
{
	port_figures_add(&sum->counters, &term->counters);
	figures_add(&sum->flows, &term->flows);
	sum->sampled_seconds += term->sampled_seconds;
	sum->packets += term->packets;
	sum->dropped += term->dropped;
	sum->shed += term->shed;
	sum->failed_samples += term->failed_samples;
	for (size_t i = 0; i < FINDING_KINDS; i++)
		sum->findings[i] += term->findings[i];
}

void record_end_interval(struct monitor_record *record, double seconds)
{
	record->time = now_ns(CLOCK_REALTIME);
	record->seconds = seconds;
	for (guint i = 0; i < record->ports->len; i++) {
		struct port_record *port = record->ports->pdata[i];

		add_counts(&port->total, &port->recent);
	}
}
