// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/view.h"

#include <stdlib.h>
#include <strings.h>

#include "metric/variable.h"
#include "output/csv.h"
#include "output/formats.h"
#include "util/text.h"

struct view {
	const struct format *format;
	struct layout layout;
	unsigned int details;
};

/* The tools that read stacks prune for themselves, and could not unfold a [rest]. */
static const struct format formats[] = {
	{ "text", "a table to read", .appends = true, .decays = true, .top = 30,
	  .write = text_write },
	{ "json", "one line per event and interval", .appends = true, .top = 500,
	  .write = json_write },
	{ "csv", "a record per row and a column per bucket", .top = 500, .write = csv_write },
	{ "folded", "stacks for flame graphs", .stacks = true, .write = folded_write },
	{ "pprof", "stacks for pprof, Pyroscope and Parca", .stacks = true, .write = pprof_write },
};

static int find_format(const char *name, const struct format **format, struct error *err)
{
	struct suggestion nearest = { name };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*format = &formats[i];
		if (!name || !strcasecmp(name, formats[i].name))
			return 0;
		suggestion_offer(&nearest, formats[i].name);
	}
	return fail_usage(err, "--format: unknown format '%s'; did you mean '%s'?", name,
			  nearest.best);
}

/* Two columns of one name would let a reader take either for the other. */
static int check_metric_names(const struct view *view, struct error *err)
{
	for (size_t i = 0; i < metrics_count(view->layout.metrics); i++) {
		const char *name = metrics_column(view->layout.metrics, i)->name;

		/* `-m cost` can only be that very number. */
		if (variable_find(name) >= 0)
			continue;
		if (layout_has_name(name) ||
		    (view->format->write == csv_write && csv_is_own_column(name)))
			return fail_usage(
				err,
				"metric '%s' has the name of another column; give it one of its own",
				name);
	}
	return 0;
}

int view_new(const struct view_options *options, struct view **out, struct error *err)
{
	const struct format *format;
	struct view *view;
	int ret = find_format(options->format, &format, err);

	if (ret)
		return ret;
	view = malloc(sizeof(*view));
	if (!view)
		return fail_memory(err);
	view->format = format;
	view->layout = (struct layout){
		.top = options->top >= 0 ? (size_t)options->top : format->top,
		.percent_limit = MAX(options->percent_limit, 0),
		.hierarchy = options->hierarchy || options->contention,
		.breakdown_total = options->breakdown_total,
		.color = options->color,
		.stacks = options->call_graph || format->stacks,
		.contended_only = options->contention,
	};
	view->details = (view->layout.stacks ? BIT(DETAIL_STACKS) : 0) |
			(options->instructions ? BIT(DETAIL_INSTRUCTIONS) : 0);
	ret = metrics_new(&options->metrics, &view->layout.metrics, err);
	ret = ret ?: layout_parse(&view->layout, options, err);
	ret = ret ?: check_metric_names(view, err);
	if (ret)
		view_free(view);
	else
		*out = view;
	return ret;
}

void view_free(struct view *view)
{
	if (view)
		metrics_free(view->layout.metrics);
	free(view);
}

struct hist_shape view_shape(const struct view *view)
{
	return (struct hist_shape){ view->layout.keys, view->details };
}

const struct format *view_format(const struct view *view)
{
	return view->format;
}

const struct layout *view_layout(const struct view *view)
{
	return &view->layout;
}

bool dump_is_shown(const struct profile *profile, const struct dump *dump)
{
	return profile->cpus || hist_total(dump->hist)->samples > 0 ||
	       counters_lost(dump->counters);
}

size_t count_shown(const struct profile *profile)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->count; i++)
		count += dump_is_shown(profile, &profile->dumps[i]);
	return count;
}

int for_each_table(const struct view *view, const struct profile *profile,
		   int (*write)(void *ctx, struct table *table), void *ctx)
{
	int ret = 0;

	for (size_t i = 0; i < profile->count && !ret; i++) {
		struct table *table = NULL;

		if (dump_is_shown(profile, &profile->dumps[i]))
			ret = table_new(view, profile, &profile->dumps[i], NULL, &table) ?:
				      write(ctx, table);
		table_free(table);
	}
	return ret;
}

static void list_name(FILE *out, const char *name, const char *alias, const char *help)
{
	fprintf(out, "  %-12s  %s", name, help);
	if (alias)
		fprintf(out, " (also %s)", alias);
	fputc('\n', out);
}

void view_list_keys(FILE *out)
{
	fputs("Keys, for -s and -F:\n", out);
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		list_name(out, key_descs[key].name, key_descs[key].alias, key_descs[key].help);
}

void view_list_fields(FILE *out)
{
	fputs("Fields, for -F; in -s, all but whole groups order the rows:\n", out);
	for (int kind = 0; kind < FIELD_NAMED_COUNT; kind++)
		list_name(out, field_descs[kind].name, field_descs[kind].alias,
			  field_descs[kind].help);
	for (int group = 0; group < GROUP_COUNT; group++) {
		const struct group_desc *desc = &group_descs[group];

		list_name(out, desc->name, NULL, desc->help);
		fprintf(out, "%15s", "");
		for (unsigned int bucket = 0; bucket < desc->count; bucket++)
			fprintf(out, " %s.%s", desc->name, desc->buckets[bucket].name);
		fputc('\n', out);
	}
}
