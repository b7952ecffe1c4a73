// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/view.h"

#include <stdlib.h>

#include "format/csv.h"
#include "format/formats.h"
#include "metric/variable.h"

struct view {
	const struct format *format;
	struct layout layout;
	unsigned int details;
};

/* Two columns of one name would let a reader take either for the other. */
static int check_metric_names(const struct view *view, struct error *err)
{
	for (size_t i = 0; i < metrics_count(view->layout.metrics); i++) {
		const char *name = text_chars(metrics_column(view->layout.metrics, i)->name);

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
	int ret = format_find(options->format, &format, err);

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
