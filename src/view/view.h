/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the user wants to see: levels of keys, columns, order, limits and format. */
#pragma once

#include <stdio.h>

#include "metric/metrics.h"
#include "profile/profile.h"
#include "util/error.h"

struct view;

/* As typed; NULL or negative where the user said nothing. */
struct view_options {
	const char *format;
	const char *sort, *fields;
	int64_t top;
	double percent_limit;
	bool hierarchy, call_graph, contention;
	bool breakdown_total;
	bool color;
	bool instructions; /* rows keep DETAIL_INSTRUCTIONS, for annotate */
	struct metric_options metrics;
};

struct format {
	const char *name;
	bool appends; /* dumps can follow one another; otherwise `run` writes one, at its end */
	bool decays;  /* `run` shows the faded sum rather than each interval's own counts */
	bool stacks;  /* implies -g */
	size_t top;   /* rows kept without --top; 0 is all */
	int (*write)(FILE *out, struct view *view, const struct profile *profile);
};

int view_new(const struct view_options *options, struct view **out, struct error *err);
void view_free(struct view *view);

/* What a hist must at least keep to be shown in this view. */
struct hist_shape view_shape(const struct view *view);
const struct format *view_format(const struct view *view);
