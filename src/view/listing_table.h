/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers beside a listing, as a table: its root is the function, with a child per line. */
#pragma once

#include "model/listing.h"
#include "view/table.h"
#include "view/view.h"

/* A view with a row per symbol and the columns of a listing. It keeps the metrics of @typed. */
int listing_view_new(const struct view_options *typed, struct view **out, struct error *err);

/* The same with a row per type. */
int layout_view_new(const struct view_options *typed, struct view **out, struct error *err);

/* @listing is of a row of @table. Free the result with table_free(). 0 or -ENOMEM. */
int listing_table_new(const struct view *view, const struct table *table,
		      const struct listing *listing, unsigned int hidden_groups,
		      struct table **out);

/* One line, without its newline: the function, and its share of @table. */
void listing_write_title(FILE *out, const struct table *table, const struct listing *listing);
