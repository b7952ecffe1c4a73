/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside a table: the choice of its columns. */
#pragma once

#include "output/table.h"

/* Fills table->columns from the layout and what the event measured. 0 or -ENOMEM. */
int columns_choose(struct table *table, unsigned int hidden_groups);

/* How many columns from @first on stand under one title, and their width. */
size_t columns_span(const struct table *table, size_t first, unsigned int *width);
