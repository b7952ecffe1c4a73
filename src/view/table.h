/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One event of a profile as a view shows it: a tree of rows, grouped, sorted and cut, and the
 * columns to show of them. It points into the profile and the view, which must not change
 * while it lives.
 */
#pragma once

#include "util/width.h"
#include "view/layout.h"

#define NAME_REST "[rest]"

struct row_ids {
	const int32_t *ids; /* ascending */
	size_t count;
};

struct row_line {
	enum sharing sharing;
	struct row_ids threads, cpus; /* of a row with an offset: those seen at it */
};

struct row_entry {
	uint64_t id; /* the table's own */
	const struct hist_entry *entry;
};

struct row {
	struct tally tally;
	uint64_t id; /* from its keys and its ancestors': the same in any table of the view */
	unsigned int depth; /* 0 for the root; its own keys are layout->levels[depth - 1] */
	unsigned int keys;  /* KEY_BIT()s of it and its ancestors */
	struct row *parent;
	struct row *children; /* in order. They sum to this row; the rest, if any, is last */
	size_t child_count;
	struct row_entry *entries; /* the hist's rows behind it; a rest has none */
	size_t entry_count;
	struct metric_value *metrics; /* metrics_count() of them */
	struct row_line *line;	      /* NULL unless .keys has the cache line; a rest has none */
	bool is_rest;
	size_t hidden; /* a rest: how many rows the limits cut. It may hold other cost too */
};

struct column {
	struct field field; /* never FIELD_GROUP; a group's buckets are neighbours */
	TEXT_ARRAY(128) title;
	unsigned int width; /* of the title and the widest cell; set by table_measure() */
	bool left;
};

/* Changes to the view, for browsing. All zero changes nothing. */
struct table_options {
	const struct field *order;  /* sort by this alone: values descend, a key ascends */
	unsigned int hidden_groups; /* GROUP_BIT()s */
	const char *filter; /* rows with this in no key, in any letter case, go to the rest */
	bool all_rows;	    /* ignore --top and --percent-limit */
};

struct table {
	const struct layout *layout;
	const struct profile *profile;
	const struct dump *dump;
	struct row root; /* the totals */
	/* Without the buckets that are zero. In a hierarchy keys come last, level by level. */
	struct column *columns;
	size_t column_count;
};

/* @dump is one of @profile's, which has at least the view's keys. @options may be NULL. */
int table_new(const struct view *view, const struct profile *profile, const struct dump *dump,
	      const struct table_options *options, struct table **out);
void table_free(struct table *table);

/* Walks the tree in the order shown: start at &table->root, stop at NULL. */
const struct row *row_next(const struct row *row);
const struct row *row_after(const struct row *row); /* the same, but past its descendants */

/* @key is one of row->keys, which for a rest are its parent's. */
union value row_key(const struct row *row, enum key key);

/* Sums a detail over the entries behind @row, into a hist that the caller frees. */
int row_detail(const struct row *row, enum detail detail, struct hist **out);
