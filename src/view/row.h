/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a view and its tables are made of. view.h and table.h make them, and field.h shows them. */
#pragma once

#include "metric/metrics.h"
#include "model/tags.h"
#include "profile/profile.h"

#define MAX_FIELDS 2048
#define NAME_REST "[rest]"

enum field_kind {
	FIELD_OVERHEAD,
	FIELD_SAMPLES,
	FIELD_PERIOD,
	FIELD_COST,
	FIELD_SHARING,
	FIELD_THREADS,
	FIELD_CPUS,
	FIELD_PROBES,
	FIELD_FOOTPRINT,
	FIELD_STRIDE,
	/* The rest are named by what their index stands for. */
	FIELD_NAMED_COUNT,
	FIELD_GROUP = FIELD_NAMED_COUNT, /* a table turns it into its buckets */
	FIELD_BUCKET,
	FIELD_METRIC,
	FIELD_KEY,
	FIELD_RATE, /* these two are a time line's own */
	FIELD_BAR,
	FIELD_COUNT
};

struct field {
	enum field_kind kind;
	unsigned int index;  /* the group, metric or key */
	unsigned int bucket; /* within that group */
};

struct field_list {
	struct field at[MAX_FIELDS];
	size_t count;
};

/* -s, -F and their companions, parsed: which rows, which columns, in what order. */
struct view {
	unsigned int keys;		/* KEY_BIT()s of all levels */
	unsigned int levels[KEY_COUNT]; /* of each; without a hierarchy there is one */
	unsigned int level_count;
	struct field_list fields; /* the columns, keys included */
	struct field_list order;  /* rows descend by these, and then by cost */
	struct field_list named; /* the fields and metrics that -F named; no key, group or bucket */
	struct where where;
	uint64_t quantum_ns;
	bool chronological; /* .order is the keys up to `time`, and .top counts within each time */
	bool by_total;	    /* a diff compares all cost, and not cost per second */
	bool noise_last;    /* and ranks the changes that noise could explain after the others */
	unsigned int named_groups; /* GROUP_BIT()s that -F named, which show even if all `other` */
	size_t top;		   /* 0 keeps all */
	double percent_limit;
	bool hierarchy, breakdown_total, color, stacks;
	bool contended_only;
	unsigned int details; /* BIT()s of what rows keep */
	struct metrics *metrics;
	const struct tags *tags; /* NULL unless the view is of a running agent */
};

struct row_ids {
	const int32_t *ids; /* ascending */
	size_t count;
};

struct row_line {
	enum sharing sharing;
	struct row_ids threads, cpus; /* of a row with an offset: those seen at it */
	enum evidence evidence;
};

struct row_entry {
	uint64_t id; /* the table's own */
	const struct hist_entry *entry;
};

struct row {
	struct tally tally;
	uint64_t id; /* from its keys and its ancestors': the same in any table of the view */
	unsigned int depth; /* 0 for the root; its own keys are view->levels[depth - 1] */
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

struct table {
	const struct view *view;
	const struct profile *profile;
	const struct dump *dump;
	struct row root; /* the totals */
	/* Without the buckets that are zero. In a hierarchy keys come last, level by level. */
	struct column *columns;
	size_t column_count;
	/* Where only contended lines are listed: the cost of accesses that may or may not be so. */
	double unjudged;
	double peak_rate; /* in a time line: the highest cost per second of a row */
};

static inline bool field_equal(struct field a, struct field b)
{
	return a.kind == b.kind && a.index == b.index && a.bucket == b.bucket;
}

static inline bool fields_have(const struct field_list *list, struct field field)
{
	for (size_t i = 0; i < list->count; i++)
		if (field_equal(list->at[i], field))
			return true;
	return false;
}

/* How many fields there are before the keys with which @list ends. */
static inline size_t fields_values_end(const struct field_list *list)
{
	size_t end = list->count;

	while (end && list->at[end - 1].kind == FIELD_KEY)
		end--;
	return end;
}

/* @part of @whole in percent; 0 of nothing is 0. */
static inline double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

/* The next row in the order shown that is no descendant of @row, or NULL. */
static inline const struct row *row_after(const struct row *row)
{
	for (; row->parent; row = row->parent)
		if (row + 1 < row->parent->children + row->parent->child_count)
			return row + 1;
	return NULL;
}

/* Walks the tree in the order shown: start at &table->root, stop at NULL. */
static inline const struct row *row_next(const struct row *row)
{
	return row->child_count ? row->children : row_after(row);
}

/* @key is one of row->keys, which for a rest are its parent's. */
static inline union value row_key(const struct row *row, enum key key)
{
	return hist_entry_key((row->is_rest ? row->parent : row)->entries->entry, key);
}

/* The time in which the row's cost arose; 0 if it is unknown. */
static inline double row_seconds(const struct table *table, const struct row *row)
{
	if (row->keys & KEY_BIT(KEY_TIME))
		return quantum_seconds(table->profile, table->dump, row_key(row, KEY_TIME).text);
	return dump_seconds(table->profile, table->dump);
}
