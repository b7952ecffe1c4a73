/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One event of a profile as a view shows it: a tree of rows, grouped, sorted and cut, and the
 * columns to show of them. It points into the profile and the view, which must not change
 * while it lives.
 */
#pragma once

#include "view/columns.h"
#include "view/derive.h"

/* Changes to the view, for browsing. All zero changes nothing. */
struct table_options {
	const struct field *order;  /* sort by this alone: values descend, a key ascends */
	unsigned int hidden_groups; /* GROUP_BIT()s */
	const char *filter; /* rows with this in no key, in any letter case, go to the rest */
	bool all_rows;	    /* ignore --top and --percent-limit */
	/* Only the rows that meet all of these count, even in the total. The hist's rest does not.
	 */
	const struct where *zooms;
	size_t zoom_count;
};

/* @dump is one of @profile's, which has at least the view's keys. @options may be NULL. */
int table_new(const struct view *view, const struct profile *profile, const struct dump *dump,
	      const struct table_options *options, struct table **out);
void table_free(struct table *table);

/* Live, an interval without samples is news; of a recording, such an event is left out. */
bool dump_is_shown(const struct profile *profile, const struct dump *dump);
size_t count_shown(const struct profile *profile);

/* Calls @write with the table of each event that is shown, until it fails. */
int for_each_table(const struct view *view, const struct profile *profile,
		   int (*write)(void *ctx, struct table *table), void *ctx);

/*
 * A hist's rows lie all over the heap. This fetches one of the @left from @at on into the CPU's
 * cache. gcc sees no effect in such a function, and drops a call that it has not inlined.
 */
__attribute__((always_inline)) static inline void row_entry_prefetch(const struct row_entry *at,
								     size_t left)
{
	const char *entry = (const char *)at[MIN(8, left - 1)].entry;

	for (size_t line = 0; line < 3; line++)
		__builtin_prefetch(entry + line * CACHELINE_BYTES);
}
