// SPDX-License-Identifier: BSD-3-Clause
/* rdmacap list */
#include <glib.h>
#include <string.h>

#include "capture/engine.h"
#include "cmd/command.h"
#include "render/json-text.h"
#include "sniffer.h"

#define ROW "%-20s %-15s %-10s %-7s %5s %-12s %4s %s%s\n"

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static const char *state_of(const struct sniffer_facts *facts)
{
	return facts->running ? "active" : facts->up ? "no link" : "down";
}

static const char *layer_of(const struct sniffer_facts *facts)
{
	return facts->infiniband ? "InfiniBand" : "Ethernet";
}

static void add_row(const struct sniffer_facts *facts, void *rows)
{
	char node[16] = "-", *row;

	if (facts->numa_node >= 0)
		snprintf(node, sizeof(node), "%d", facts->numa_node);
	row = g_strdup_printf(ROW, facts->name, or_dash(facts->netdev), layer_of(facts),
			      state_of(facts), facts->running ? or_dash(facts->rate) : "-",
			      or_dash(facts->pci), node,
			      facts->method ? facts->method : "no: ", facts->obstacle.text);
	make_printable(g_strchomp(row));
	g_string_append_printf(rows, "%s\n", row);
	g_free(row);
}

static json_t *or_null(const char *text)
{
	return text && *text ? text_of(text) : json_null();
}

static void add_object(const struct sniffer_facts *facts, void *ports)
{
	const double rate = facts->running ? g_ascii_strtod(facts->rate, NULL) : 0;

	json_array_append_new(
		ports,
		json_pack("{so so so ss ss so so so sb so so so}", "name", text_of(facts->name),
			  "netdev", or_null(facts->netdev), "driver", or_null(facts->driver),
			  "link_layer", layer_of(facts), "state", state_of(facts), "gbps",
			  rate > 0 ? json_real(rate) : json_null(), "pci", or_null(facts->pci),
			  "numa_node",
			  facts->numa_node < 0 ? json_null() : json_integer(facts->numa_node),
			  "virtual_function", facts->virtual_function, "parent",
			  or_null(facts->parent), "method", or_null(facts->method), "why_not",
			  or_null(facts->obstacle.text)));
}

int list_main(int argc, char **argv)
{
	const bool json = argc == 2 && !strcmp(argv[1], "--json");
	g_autoptr(GString) rows = g_string_new(NULL);
	json_auto_t *ports = json_array();
	struct sniffer_message message;

	if (asks_for_help(argc, argv))
		return puts("usage: rdmacap list [--json]\nLists each RDMA port, and how it can be "
			    "captured or why not.") < 0;
	if (argc != 1 + json)
		misuse("list takes only --json");
	if (engine()->survey(NULL, SNIFFER_LOOK, json ? add_object : add_row,
			     json ? (void *)ports : rows, &message)) {
		/* A host without RDMA has an empty list. */
		if (message.fault == SNIFFER_EXHAUSTED)
			die("%s", message.text);
		complain("%s", message.text);
	}
	if (json)
		return json_dumpf(ports, stdout, JSON_INDENT(1)) || puts("") < 0 || fflush(stdout);
	if (rows->len)
		printf(ROW "%s", "Port", "Interface", "Layer", "State", "Gb/s", "PCI", "NUMA",
		       "Capture", "", rows->str);
	return fflush(stdout) != 0;
}
