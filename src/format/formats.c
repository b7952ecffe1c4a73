// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/formats.h"

#include <strings.h>

#include "util/text.h"

/* The tools that read stacks prune for themselves, and could not unfold a [rest]. */
static const struct format formats[] = {
	{ "text", .appends = true, .decays = true, .top = 30, .write = text_write },
	{ "json", .appends = true, .top = 500, .write = json_write },
	{ "csv", .top = 500, .write = csv_write },
	{ "folded", .stacks = true, .write = folded_write },
	{ "pprof", .stacks = true, .write = pprof_write },
};

int format_find(const char *name, const struct format **format, struct error *err)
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
