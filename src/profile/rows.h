/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside a hist: its set of rows. For the files of this folder only. */
#pragma once

#include "profile/frames.h"
#include "profile/lines.h"

struct hist {
	struct hist_shape shape;
	unsigned int unmeasured;       /* GROUP_BIT()s */
	bool packs;		       /* the tallies of new rows */
	struct hashset entries, names; /* the latter: see entry_new() */
	struct hist_entry *last;       /* the row last asked for, or NULL */
	struct lines lines;
	struct frames frames;
	struct tally total, rest;
	size_t address_rows;
};

/* Finds or makes a row. NULL if there is no memory. */
struct hist_entry *rows_get(struct hist *hist, const union value *values);

/* Frees a row that is leaving the set. */
void rows_drop(struct hist *hist, struct hist_entry *entry);

/* Adds the details of @from, as far as memory allows: a row may always have more than they. */
int rows_merge_details(struct hist *hist, struct hist_entry *into, const struct hist *source,
		       const struct hist_entry *from);

/* Frees the cache lines and frames that no row names, and fades the other lines by @factor. */
void rows_sweep(struct hist *hist, double factor);

/* Enforces HIST_MAX_ADDRESS_ROWS, which may free any row. 0 or -ENOMEM. */
int rows_limit_addresses(struct hist *hist);
