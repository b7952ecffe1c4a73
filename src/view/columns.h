/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The columns of a table: which there are, what their cells say, and how wide they are. */
#pragma once

#include "view/table.h"

/* Fills table->columns from the layout and what the event measured. 0 or -ENOMEM. */
int columns_choose(struct table *table, unsigned int hidden_groups);

/* How many columns from @first on stand under one title, and their width. */
size_t columns_span(const struct table *table, size_t first, unsigned int *width);

/* What a person sees. Keys that the row does not have are empty. Returns cell->text. */
const struct text *table_cell(const struct table *table, const struct row *row, struct field field,
			      struct cell_text *cell);

/* What stands in place of a rest's keys, such as "[rest] 12 rows". Returns cell->text. */
const struct text *table_rest_label(const struct table *table, const struct row *row,
				    struct cell_text *cell);

/* Sets the width of each column. */
void table_measure(struct table *table);
