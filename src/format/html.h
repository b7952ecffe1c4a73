/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * --format html: the page of src/format/page, followed by one element of JSON for each event and
 * for each comparison. The page's scripts draw everything from those.
 */
#pragma once

#include "model/listing.h"
#include "view/comparison.h"

#define MAX_PAGE_LAYOUTS 64

/* What a page shows of one stretch of time. */
struct html_source {
	const char *side; /* of a diff, or NULL */
	const struct view *view;
	const struct profile *profile; /* it has the key `time` */
	const struct profile *totals;  /* the same cost by time and workload, or NULL */
	const struct listing *layouts[MAX_PAGE_LAYOUTS];
	size_t layout_count;
};

/* All rows by @keys on one level, without columns. It borrows from @view, and is not freed. */
struct view html_view(const struct view *view, unsigned int keys);

/* A page is its start, then its sources, then any html_write_diff(). 0 or -errno. */
int html_write_start(FILE *out);
int html_write_source(FILE *out, const struct html_source *source);
