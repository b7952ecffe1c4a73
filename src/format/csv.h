/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fields as RFC 4180 has them. */
#pragma once

#include "view/table.h"

#define CSV_LINE_END "\r\n"

/* Quotes where needed, and puts an apostrophe before what a spreadsheet would run. */
void csv_write_text(FILE *out, const struct text *field);

/* An unknown number is an empty field. */
void csv_write_key(FILE *out, const struct row *row, enum key key);

/* The names of the metrics whose threshold is crossed, with spaces between. 0 or -ENOMEM. */
int csv_write_crossed(FILE *out, const struct table *table, const struct row *row);

/* Whether CSV has a column of this name that is no field of the view. */
bool csv_is_own_column(const char *name);
