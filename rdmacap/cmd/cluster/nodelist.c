// SPDX-License-Identifier: BSD-3-Clause
#include "cmd/cluster/nodelist.h"

#include <stdlib.h>
#include <string.h>

#include "common/say.h"

#define MAX_NODES 4096U

/* A list may take nodes out of a range again, so a range may be wider than that. */
#define WIDEST_RANGE 65536

/* Inside an allocation, the others would tie srun to that job. */
static bool is_stray_setting(const char *variable)
{
	return g_regex_match_simple("^(SLURM_(?!CONF=|CONF_SERVER=)|SRUN_|SQUEUE_|SCONTROL_)",
				    variable, G_REGEX_RAW, 0);
}

char **launcher_environment(void)
{
	g_auto(GStrv) all = g_get_environ();
	GPtrArray *kept = g_ptr_array_new();

	for (char **variable = all; *variable; variable++)
		if (!is_stray_setting(*variable))
			g_ptr_array_add(kept, g_strdup(*variable));
	g_ptr_array_add(kept, NULL);
	/* clush would hold the nodes' lines back until its buffer is full. */
	return g_environ_setenv((char **)g_ptr_array_free(kept, false), "PYTHONUNBUFFERED", "1",
				true);
}

/* Returns the lines that the program prints. */
static char **ask(const char *const *arguments, const char *about)
{
	g_auto(GStrv) environment = launcher_environment();
	g_autofree char *output = NULL, *errors = NULL;
	g_autoptr(GError) error = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)arguments, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
			  &output, &errors, &status, &error))
		die("cannot run %s to find %s: %s", *arguments, about, error->message);
	if (status)
		die("%s cannot find %s: %s", *arguments, about,
		    g_strdelimit(g_strstrip(errors), "\n", ' '));
	return g_strsplit(g_strstrip(output), "\n", -1);
}

/* srun would take a name with a slash for a file, and ssh one with a leading dash for an option. */
static bool is_node_name(const char *name)
{
	return g_regex_match_simple("^\\w[\\w.:-]{0,252}$", name, G_REGEX_RAW, 0);
}

static void check_count(uint64_t count)
{
	if (count > MAX_NODES)
		die("%ju nodes are more than the %u that one run takes; give --nodes a part of "
		    "them",
		    (uintmax_t)count, MAX_NODES);
}

/* scontrol refuses a vast list. nodeset would fill the memory with it, even to count a range. */
static void check_size_for_nodeset(const char *list, const char *about)
{
	g_autoptr(GRegex) ranges = g_regex_new("[[,](\\d+)-(\\d+)(?=[],/])", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) range = NULL;
	g_auto(GStrv) count = NULL;

	for (g_regex_match(ranges, list, 0, &range); g_match_info_matches(range);
	     g_match_info_next(range, NULL)) {
		g_autofree char *low = g_match_info_fetch(range, 1),
				*high = g_match_info_fetch(range, 2);

		if (strtod(high, NULL) - strtod(low, NULL) >= WIDEST_RANGE)
			die("the range %s-%s is far more than the %u nodes that one run takes; "
			    "give --nodes a part of them",
			    low, high, MAX_NODES);
	}
	count = ask((const char *[]){ "nodeset", "--count", "--", list, NULL }, about);
	check_count(*count ? strtoull(*count, NULL, 10) : 0);
}

GPtrArray *nodes_of_list(const char *list, enum launcher launcher)
{
	const char *const scontrol[] = { "scontrol", "show", "hostnames", "--", list, NULL };
	const char *const nodeset[] = {
		"nodeset", "--expand", "--separator=\\n", "--", list, NULL
	};
	g_autofree char *about = g_strdup_printf("the nodes \"%s\"", list);
	g_auto(GStrv) names = NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *nodes = g_ptr_array_new_with_free_func(g_free);

	if (launcher == LAUNCHER_CLUSH)
		check_size_for_nodeset(list, about);
	names = ask(launcher == LAUNCHER_SRUN ? scontrol : nodeset, about);
	for (char **name = names; *name; name++) {
		if (!is_node_name(*name))
			die("\"%s\" is not a list of nodes; write one such as node[01-16],login2",
			    list);
		if (g_hash_table_add(seen, *name))
			g_ptr_array_add(nodes, g_strdup(*name));
	}
	if (!nodes->len)
		die("\"%s\" names no node; write a list such as node[01-16],login2", list);
	check_count(nodes->len);
	return nodes;
}

/* An array or a heterogeneous job has a line for each of its parts. */
GPtrArray *nodes_of_job(const char *job)
{
	g_autofree char *about = g_strconcat("job ", job, NULL);
	g_autofree char *option = g_strconcat("--jobs=", job, NULL);
	g_auto(GStrv) parts = ask((const char *[]){ "squeue", "--noheader", "--states=all",
						    "--format=%T %N", option, NULL },
				  about);
	g_autoptr(GString) list = g_string_new(NULL);

	if (!*parts)
		die("Slurm has no job %s; squeue lists those that run", job);
	for (char **part = parts; *part; part++)
		if (g_str_has_prefix(*part, "RUNNING "))
			g_string_append_printf(list, "%s%s", list->len ? "," : "",
					       strchr(*part, ' ') + 1);
	if (!list->len)
		die("job %s is %.*s, not running; name the nodes with --nodes to capture anyway",
		    job, (int)strcspn(*parts, " "), *parts);
	return nodes_of_list(list->str, LAUNCHER_SRUN);
}
