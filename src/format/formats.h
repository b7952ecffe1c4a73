/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The formats behind --format. Each writer returns 0 or -errno. */
#pragma once

#include "view/comparison.h"
#include "view/listing_table.h"

/* One function under one event. */
struct annotated {
	const struct table *table; /* of the whole event */
	const struct listing *listing;
	const struct table *numbers; /* beside its lines */
	bool first;		     /* of the output */
};

typedef int table_writer(FILE *out, const struct view *view, const struct profile *profile);
typedef int diff_writer(FILE *out, const struct comparison *comparison);
typedef int listing_writer(FILE *out, const struct annotated *function);

struct format {
	const char *name;
	table_writer *write;	       /* NULL for a page */
	diff_writer *write_diff;       /* NULL if it cannot */
	listing_writer *write_listing; /* the same */
	size_t top;		       /* rows kept without --top; 0 is all */
	bool appends; /* dumps can follow one another; otherwise `run` writes one, at its end */
	bool decays;  /* `run` shows the faded sum rather than each interval's own counts */
	bool stacks;  /* implies -g */
	bool is_page; /* cli/page.c writes it, from more than the view asks for */
	const char *taken_names; /* see struct view_options */
};

/* Finds the format, for a NULL @name the default, and tells @view what that asks of it. */
int format_choose(const char *name, struct view_options *view, const struct format **out,
		  struct error *err);

table_writer text_write, csv_write, folded_write, pprof_write;
diff_writer text_write_diff, json_write_diff, csv_write_diff, html_write_diff;
listing_writer text_write_listing, json_write_listing, csv_write_listing;
