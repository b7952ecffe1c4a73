/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The columns of a table: which there are, their titles, and how wide they are. */
#pragma once

#include "view/field.h"

#define SPANNING_TITLE_SIZE 64 /* enough for MAX_BUCKETS columns */

/* Fills table->columns from the layout and what the event measured. 0 or -ENOMEM. */
int columns_choose(struct table *table, unsigned int hidden_groups);

/* How many columns from @first on stand under one title, and their width. */
size_t columns_span(const struct table *table, size_t first, unsigned int *width);

/* One width for all buckets of @group, with room for a space before its longest label. */
int bucket_width(int group);

/* Sets the width of each column. */
void table_measure(struct table *table);

/* Whether the columns from @first on are all keys. A rest's label may then stand for them. */
bool only_keys_from(const struct table *table, const struct column *first);

/* @title between dashes, @width wide; aligned right if there is no room for them. Returns @buf. */
char *spanning_title(const char *title, int width, char buf[SPANNING_TITLE_SIZE]);

/* What stands above the keys of a hierarchy: "Command / Shared Object+Symbol". */
const struct text *levels_title(const struct table *table, char *buf, size_t size);
