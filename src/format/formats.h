/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The writers behind --format, and what they share. */
#pragma once

#include "view/table.h"

/* A NULL @name is the default. */
int format_find(const char *name, const struct format **format, struct error *err);

int text_write(FILE *out, struct view *view, const struct profile *profile);
int json_write(FILE *out, struct view *view, const struct profile *profile);
int csv_write(FILE *out, struct view *view, const struct profile *profile);
int folded_write(FILE *out, struct view *view, const struct profile *profile);
int pprof_write(FILE *out, struct view *view, const struct profile *profile);

/* Live, an interval without samples is news; of a recording, such an event is left out. */
bool dump_is_shown(const struct profile *profile, const struct dump *dump);
size_t count_shown(const struct profile *profile);

/* Calls @write with the table of each event that is shown, until it fails. */
int for_each_table(const struct view *view, const struct profile *profile,
		   int (*write)(void *ctx, struct table *table), void *ctx);
