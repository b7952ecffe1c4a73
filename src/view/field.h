/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kinds of column. One table drives parsing, titles, sorting, cells and help. */
#pragma once

#include "util/text.h"

struct row;
struct table;

enum field_kind {
	FIELD_OVERHEAD,
	FIELD_SAMPLES,
	FIELD_PERIOD,
	FIELD_COST,
	FIELD_SHARING,
	FIELD_THREADS,
	FIELD_CPUS,
	/* The rest are named by what their index stands for. */
	FIELD_NAMED_COUNT,
	FIELD_GROUP = FIELD_NAMED_COUNT, /* a table turns it into its buckets */
	FIELD_BUCKET,
	FIELD_METRIC,
	FIELD_KEY,
	FIELD_COUNT
};

struct field {
	enum field_kind kind;
	unsigned int index;  /* the group, metric or key */
	unsigned int bucket; /* within that group */
};

enum heat { HEAT_NONE, HEAT_WARM, HEAT_HOT };

/* What a person sees of one field of one row, unpadded. .text may point into .buf. */
struct cell_text {
	const struct text *text;
	enum heat heat;
	char buf[96];
};

struct field_desc {
	const char *name, *alias, *title, *help;
	unsigned int width; /* at least */
	bool left;	    /* aligned so */
	bool of_line;	    /* needs the cacheline key */
	/* What rows are ordered by, largest first; NaN if undefined. Keys have none. */
	double (*value)(const struct table *table, const struct row *row, struct field field);
	void (*show)(const struct table *table, const struct row *row, struct field field,
		     struct cell_text *cell);
};

extern const struct field_desc field_descs[FIELD_COUNT];

static inline bool field_equal(struct field a, struct field b)
{
	return a.kind == b.kind && a.index == b.index && a.bucket == b.bucket;
}

/* @part of @whole in percent; 0 of nothing is 0. */
static inline double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}
