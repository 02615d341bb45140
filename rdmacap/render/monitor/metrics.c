// SPDX-License-Identifier: BSD-3-Clause
/*
 * Prometheus's text format. Every series has a port, so that the files of several monitors can
 * share a folder, and a port's series exist from the start, so that their first rise shows.
 */
#include "common/say.h"
#include "render/monitor/record.h"

/* The format wants a metric's series together, and they are made a port at a time. */
struct families {
	GPtrArray *in_order;
	GHashTable *by_name;
};

static void add(struct families *families, const char *name, const char *labels, double value,
		const char *help)
{
	GString *family = g_hash_table_lookup(families->by_name, name);

	if (!family) {
		family = g_string_new(NULL);
		g_string_printf(family, "# HELP rdmacap_%s %s\n# TYPE rdmacap_%s %s\n", name, help,
				name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
		g_hash_table_insert(families->by_name, g_strdup(name), family);
		g_ptr_array_add(families->in_order, family);
	}
	g_string_append_printf(family, "rdmacap_%s{%s} %.15g\n", name, labels, value);
}

static void add_label(GString *labels, const char *name, const char *value)
{
	g_autofree char *printable = make_printable(g_strdup(value));
	g_string_append_printf(next_item(labels, 0, ","), "%s=\"", name);
	for (const char *letter = printable; *letter; letter++) {
		if (*letter == '"' || *letter == '\\')
			g_string_append_c(labels, '\\');
		g_string_append_c(labels, *letter);
	}
	g_string_append_c(labels, '"');
}

static void add_counters(struct families *all, const char *labels, const struct port_figures *total)
{
	add(all, "port_receive_bytes_total", labels, (double)total->received,
	    "Bytes that the port received.");
	add(all, "port_transmit_bytes_total", labels, (double)total->sent,
	    "Bytes that the port sent.");
	add(all, "port_errors_total", labels, (double)total->errors,
	    "The sum of the port's error counters.");
	add(all, "port_link_downs_total", labels, (double)total->link_downs,
	    "Times that the link went down.");
	add(all, "port_paused_seconds_total", labels, total->paused,
	    "Time for which the switch paused the port, on its worst priority.");
	add(all, "port_pausing_seconds_total", labels, total->pausing,
	    "Time for which the port paused the switch, on its worst priority.");
}

/* Prometheus keeps the word "counter" for a type. */
static const char *kind_name(enum finding_kind kind)
{
	return kind == FINDING_COUNTER ? "port_error" : finding_names[kind];
}

static void add_samples(struct families *all, const char *labels, const struct port_counts *total)
{
	const uint64_t *counts = total->flows.counts;

	add(all, "sampled_seconds_total", labels, total->sampled_seconds, "Time spent sniffing.");
	add(all, "sample_failures_total", labels, (double)total->failed_samples,
	    "Samples that could not start, or were cut short.");
	add(all, "sampled_packets_total", labels, (double)total->packets,
	    "Packets in the samples.");
	add(all, "sampled_dropped_packets_total", labels, (double)total->dropped,
	    "Packets that the sniffer missed.");
	add(all, "sampled_shed_flows_total", labels, (double)total->shed,
	    "Flows that were let go because there were too many.");
	add(all, "sampled_resent_packets_total", labels, (double)counts[FIGURE_RESENT],
	    "Retransmitted packets in the samples.");
	add(all, "sampled_naks_total", labels, (double)counts[FIGURE_NAKS], "NAKs in the samples.");
	for (enum finding_kind i = 0; i < FINDING_KINDS; i++)
		add(all, words_of("findings_%s_total", kind_name(i)).text, labels,
		    (double)total->findings[i], "Warnings and errors of this kind.");
}

static void add_series(struct families *all, const struct port_record *port,
		       const struct peer_series *series)
{
	static const struct {
		const char *name;
		const char *help;
	} rates[FIGURES] = {
		{ "peer_bytes_per_second", "Payload in the last sample." },
		{ "peer_packets_per_second", "Packets in the last sample." },
		{ "peer_resent_packets_per_second", "Retransmitted packets in the last sample." },
		{ "peer_naks_per_second", "NAKs in the last sample." },
		{ "peer_marks_per_second", "Congestion marks in the last sample." },
		{ "peer_timeouts_per_second", "Timeouts in the last sample." },
	};
	const struct figures *figures = &series->figures;
	g_autoptr(GString) labels = g_string_new(NULL);

	add_label(labels, "port", port->name);
	add_label(labels, "job", series->job);
	add_label(labels, "peer", series->peer.text);
	add(all, "peer_flows", labels->str, (double)figures->flows, "Flows in the last sample.");
	for (size_t i = 0; i < FIGURES; i++)
		add(all, rates[i].name, labels->str,
		    (double)figures->counts[i] / port->recent.sampled_seconds, rates[i].help);
	if (figures->latency.samples)
		add(all, "peer_latency_p99_seconds", labels->str, figures->latency.p99 / 1e9,
		    "The 99th percentile of the slowest flow in the last sample.");
	if (!figures->command_latency.samples)
		return;
	add(all, "peer_command_latency_p99_seconds", labels->str,
	    figures->command_latency.p99 / 1e9, "The same for NVMe's and NFS's commands.");
	add(all, "peer_commands_per_second", labels->str,
	    (double)figures->commands / port->recent.sampled_seconds,
	    "Those commands, in the last sample.");
}

static void add_port(struct families *all, const struct monitor_record *record,
		     const struct port_record *port)
{
	g_autoptr(GString) labels = g_string_new(NULL);

	add_label(labels, "port", port->name);
	add(all, "running", labels->str, record->running, "0 once the monitor has exited.");
	add(all, "updated_timestamp_seconds", labels->str, (double)record->time / 1e9,
	    "When the last interval ended.");
	add(all, "port_present", labels->str, port->present, "0 while the adapter is gone.");
	add(all, "port_link_up", labels->str, port->link_up, "1 if the port has a link.");
	add_counters(all, labels->str, &port->total.counters);
	add_samples(all, labels->str, &port->total);

	/* The file outlasts the monitor, and its rates would pass for current ones. */
	for (guint i = 0; record->running && i < port->series->len; i++)
		add_series(all, port, &g_array_index(port->series, struct peer_series, i));
}

char *record_metrics(const struct monitor_record *record)
{
	struct families all = { g_ptr_array_new(),
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < record->ports->len; i++)
		add_port(&all, record, record->ports->pdata[i]);
	for (guint i = 0; i < all.in_order->len; i++) {
		g_autoptr(GString) family = all.in_order->pdata[i];

		g_string_append(text, family->str);
	}
	g_ptr_array_unref(all.in_order);
	g_hash_table_unref(all.by_name);
	return g_string_free(text, false);
}
