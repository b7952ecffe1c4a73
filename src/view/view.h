/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the user wants to see: levels of keys, columns, order and limits. */
#pragma once

#include "view/row.h"

/* As typed; NULL or negative where the user said nothing. */
struct view_options {
	const char *sort, *fields;
	char *const *where;
	size_t where_count;
	uint64_t quantum_ns; /* 0 if not given */
	int64_t top;
	double percent_limit;
	bool hierarchy, call_graph, contention;
	bool detail;	       /* all keys that annotate needs, and the rows that they take */
	bool without_app_line; /* in the keys of .contention, for logs that lack it */
	bool breakdown_total;
	bool color;
	bool instructions; /* rows keep DETAIL_INSTRUCTIONS, for annotate */
	struct metric_options metrics;
	/* The format sets these. */
	size_t default_top;
	const char *taken_names; /* that no metric may have, with commas between; may be NULL */
};

int view_new(const struct view_options *options, struct view **out, struct error *err);
void view_free(struct view *view);

/* Refuses a quantum that nothing uses. Not in view_new(), since a log may yet bring the key. */
int view_check_quantum(const struct view *view, struct error *err);

/* What a hist must at least keep to be shown in this view. */
struct hist_shape view_shape(const struct view *view);
