/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a row shows beyond its tally: metrics, the sharing of its cache line, and its details. */
#pragma once

#include "view/row.h"

/* Adds the metrics of @row, which has its tally, and what is known of its line. 0 or -ENOMEM. */
int row_derive(const struct table *table, struct row *row);

/* Sums a detail over the entries behind @row, into a hist that the caller frees. */
int row_detail(const struct row *row, enum detail detail, struct hist **out);

/* Sums the cache lines of @entries, into one that the caller frees. 0 or -ENOMEM. */
int merge_lines(const struct table *table, const struct row_entry *entries, size_t count,
		struct line **out);
