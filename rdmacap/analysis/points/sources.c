// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/points/sources.h"

#include "common/say.h"

/* More second threads than this would only take turns. */
#define THREADED_ANALYSES 4U

/* Time stamps may be a little out of order where one part ends and the next begins. */
#define FEW_PACKETS 64U

static void free_source(void *member)
{
	struct source *source = member;

	g_free(source->stem);
	g_free(source->series);
	g_free(source);
}

static void free_analysis(void *analysis)
{
	analysis_free(analysis);
}

void sources_start(struct sources *sources, const struct points *stated,
		   struct analysis_options options)
{
	*sources = (struct sources){ stated,
				     options,
				     g_ptr_array_new_with_free_func(free_source),
				     g_ptr_array_new(),
				     g_ptr_array_new(),
				     g_ptr_array_new(),
				     .analyses = g_ptr_array_new_with_free_func(free_analysis) };
}

void sources_free(struct sources *sources)
{
	sources_forget_previews(sources);
	g_ptr_array_unref(sources->all);
	g_ptr_array_unref(sources->placed);
	g_ptr_array_unref(sources->previewed);
	g_ptr_array_unref(sources->last_parts);
	g_ptr_array_unref(sources->analyses);
}

/* tcpdump, dumpcap and editcap put a part's number or time into the last piece of its name. */
static char *stem_of(const char *file)
{
	char *stem = g_strdup(file ?: ""), *kept = (strrchr(stem, '/') ?: stem);

	for (const char *c = kept; *c; c++)
		if (!g_ascii_isdigit(*c))
			*kept++ = *c;
	*kept = '\0';
	return stem;
}

/* dumpcap and editcap make x.pcap into x_00002_20270104120000.pcap, and tcpdump -C into x.pcap2. */
static char *series_of(const char *file)
{
	g_autoptr(GRegex) added = g_regex_new(
		"_\\d{5}_\\d{14}(?=[^/]*$)|(?<=\\.pcap)\\d+(?=[^/]*$)", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(added, file ?: "", -1, 0, "", 0, NULL);
}

void sources_reach(struct sources *sources, uint32_t index)
{
	while (sources->all->len <= index) {
		struct source *source = g_new0(struct source, 1);

		source->stated = points_at(sources->stated, sources->all->len);
		source->part = source->stated->parts->pdata[0];
		source->stem = stem_of(source->stated->origin.file);
		source->series = series_of(source->stated->origin.file);
		g_ptr_array_add(sources->all, source);
	}
}

void sources_preview(struct sources *sources, struct source *source, const struct record *record)
{
	if (!source->preview) {
		source->preview = preview_new();
		g_ptr_array_add(sources->previewed, source);
	}
	preview_take(source->preview, record);
}

void sources_forget_previews(struct sources *sources)
{
	for (guint i = 0; i < sources->previewed->len; i++)
		g_clear_pointer(&((struct source *)sources->previewed->pdata[i])->preview,
				preview_free);
	g_ptr_array_set_size(sources->previewed, 0);
}

static bool states_host(const struct source *source)
{
	return source->stated->origin.host;
}

static bool has_ended(const struct source *source)
{
	return source->part->read &&
	       source->waiting <= MIN(FEW_PACKETS, source->passed / FEW_PACKETS);
}

/* Of two sources that another may continue, the likelier has the larger one. */
struct likeness {
	bool port;
	bool name;
	uint32_t common_start; /* of the names */
	uint64_t gap;
};

static struct likeness likeness_of(const struct source *before, const struct source *source,
				   uint64_t time)
{
	const struct origin *a = &before->stated->origin, *b = &source->stated->origin;
	struct likeness likeness = { !g_strcmp0(a->port, b->port),
				     !strcmp(before->stem, source->stem), 0,
				     MAX(time, before->last_time) - MIN(time, before->last_time) };

	while (a->file && b->file && a->file[likeness.common_start] &&
	       a->file[likeness.common_start] == b->file[likeness.common_start])
		likeness.common_start++;
	return likeness;
}

static bool is_likelier(struct likeness a, struct likeness b)
{
	return (COMPARE(a.port, b.port) ?: COMPARE(a.name, b.name) ?: COMPARE(a.common_start, b.common_start) ?: COMPARE(b.gap, a.gap)) > 0;
}

/* A TAP's leg of requests may look like retransmissions, where its leg of responses cannot. */
static bool other_leg_disagrees(const struct sources *sources, const struct source *source,
				const struct source *before)
{
	bool disagrees = false;

	if (!preview_is_one_sided(source->preview))
		return false;
	for (guint i = 0; i < sources->previewed->len; i++) {
		const struct source *other = sources->previewed->pdata[i];

		if (!previews_complete_each_other(source->preview, other->preview))
			continue;
		if (other->analysis ? other->analysis == before->analysis
				    : preview_may_continue(other->preview, before->analysis))
			return false;
		disagrees = true;
	}
	return disagrees;
}

/* Without RDMA in it, there is nothing that it could show a second time. */
static bool continues(const struct sources *sources, const struct source *source,
		      const struct source *before, bool named_alike)
{
	if (!source->preview || !preview_has_rdma(source->preview))
		return named_alike;
	return preview_continues(source->preview, before->analysis, named_alike) &&
	       (named_alike || !other_leg_disagrees(sources, source, before));
}

static struct source *find_earlier_part(const struct sources *sources, const struct source *source,
					uint64_t time)
{
	struct likeness best = { 0 };
	struct source *found = NULL;

	for (guint i = 0; !states_host(source) && i < sources->last_parts->len; i++) {
		struct source *before = sources->last_parts->pdata[i];
		struct likeness likeness;

		if (!has_ended(before))
			continue;
		likeness = likeness_of(before, source, time);
		if ((!found || is_likelier(likeness, best)) &&
		    continues(sources, source, before, likeness.name)) {
			best = likeness;
			found = before;
		}
	}
	return found;
}

static bool are_rotated_parts(const struct source *before, const struct source *source)
{
	const struct origin *a = &before->stated->origin, *b = &source->stated->origin;

	return !strcmp(before->series, source->series) && g_strcmp0(a->file, b->file) &&
	       !g_strcmp0(a->port, b->port);
}

/* A part that begins with new hosts has only its name to go by. */
static struct source *find_part_by_name(const struct sources *sources, const struct source *source)
{
	for (guint i = 0; !states_host(source) && source->preview && i < sources->last_parts->len;
	     i++) {
		struct source *before = sources->last_parts->pdata[i];

		if (has_ended(before) && are_rotated_parts(before, source) &&
		    preview_may_continue(source->preview, before->analysis))
			return before;
	}
	return NULL;
}

static struct source *find_other_leg(const struct sources *sources, const struct source *source)
{
	if (!source->preview || !preview_is_one_sided(source->preview))
		return NULL;
	for (guint i = 0; i < sources->previewed->len; i++) {
		struct source *other = sources->previewed->pdata[i];

		if (other->analysis &&
		    previews_complete_each_other(source->preview, other->preview))
			return other;
	}
	return NULL;
}

static struct analysis *add_analysis(struct sources *sources)
{
	struct analysis_options options = sources->options;

	options.threaded &= sources->analyses->len < THREADED_ANALYSES;
	g_ptr_array_add(sources->analyses, analysis_new(options));
	return sources->analyses->pdata[sources->analyses->len - 1];
}

/* With another source's analysis, or with NULL in a new one. */
static void put_with(struct sources *sources, struct source *source, const struct source *other)
{
	const bool same_point = other && !states_host(source) && !states_host(other);

	source->analysis_index = other ? other->analysis_index : sources->analyses->len;
	source->point = same_point ? other->point : sources->points++;
	if (sources->points > MAX_POINTS)
		die("the files hold more than %u capture points; give fewer at a time", MAX_POINTS);
	source->analysis = other ? other->analysis : add_analysis(sources);
	g_ptr_array_add(sources->placed, source);
}

void sources_place(struct sources *sources, struct source *source, uint64_t time)
{
	struct source *before =
		find_earlier_part(sources, source, time) ?: find_part_by_name(sources, source);

	put_with(sources, source, before ?: find_other_leg(sources, source));
	if (before)
		g_ptr_array_remove_fast(sources->last_parts, before);
	if (!states_host(source))
		g_ptr_array_add(sources->last_parts, source);
}

void sources_place_empty(struct sources *sources)
{
	for (uint32_t i = 0; i < sources->stated->all->len; i++) {
		struct source *source = sources_at(sources, i);
		const GPtrArray *others = sources->last_parts;

		if (source->analysis)
			continue;
		/* One that states nothing is no evidence, and so no point of its own. */
		put_with(sources, source,
			 !states_host(source) && others->len ? others->pdata[0] : NULL);
		if (!states_host(source) && !others->len)
			g_ptr_array_add(sources->last_parts, source);
	}
	if (!sources->analyses->len)
		add_analysis(sources);
}
