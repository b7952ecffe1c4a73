/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a profile keeps for --format html beyond the keys of its view: time, stacks, and the spare
 * keys by which the reader can narrow and regroup. Functions that can fail return 0 or -ENOMEM.
 */
#pragma once

#include "log/query.h"
#include "view/view.h"

#define LAYOUT_KEYS (KEY_BIT(KEY_DSO) | KEY_BIT(KEY_DATA_TYPE))

/* For files, whose spare keys are not known yet. */
struct hist_shape page_shape(const struct view *view);

/* For sampling. @typed is what @view was made from. */
struct hist_shape page_live_shape(const struct view *view, const struct view_options *typed);

/* Before each recording or dump is added. The spare keys are those that all of them have. */
int page_fit_recording(struct profile *profile, const struct view_options *typed);
int page_fit_dump(struct profile *profile, const struct view_options *typed,
		  const struct logged_dump *dump);

/* The cost of logs by time and workload, whatever their rows have or --top cut. Zero it first. */
struct page_totals {
	struct profile *profile;
	struct log_query query;
};

/* @rows is the shape of the profile that takes the rows of @dump. */
int page_totals_add(struct page_totals *totals, struct hist_shape rows,
		    const struct logged_dump *dump);

/* Hands the profile over to *@out. */
int page_totals_finish(struct page_totals *totals, struct profile **out);
void page_totals_release(struct page_totals *totals);
