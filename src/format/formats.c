// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/formats.h"

#include "log/json.h"

/* The tools that read stacks prune for themselves, and could not unfold a [rest]. */
static const struct format formats[] = {
	{ "text", text_write, text_write_diff, text_write_listing, 30, .appends = true,
	  .decays = true },
	{ "json", json_write, json_write_diff, json_write_listing, 500, .appends = true },
	/* Columns that came later give way to metrics, so this list never grows. */
	{ "csv", csv_write, csv_write_diff, csv_write_listing, 500,
	  .taken_names = "level,sharing_evidence,crossed,source,event,time,seconds,lost" },
	{ "folded", folded_write, .stacks = true },
	{ "pprof", pprof_write, .stacks = true },
	{ "html", NULL, html_write_diff, .is_page = true },
};

int format_choose(const char *name, struct view_options *view, const struct format **out,
		  struct error *err)
{
	struct suggestion nearest = { name };

	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (!name || !strcasecmp(name, format->name)) {
			view->default_top = format->top;
			view->taken_names = format->taken_names;
			view->call_graph |= format->stacks;
			*out = format;
			return 0;
		}
		suggestion_offer(&nearest, format->name);
	}
	return fail_usage(err, "--format: unknown format '%s'; did you mean '%s'?", name,
			  nearest.best);
}
