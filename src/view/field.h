/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kinds of column. One table drives parsing, titles, sorting, cells and help. */
#pragma once

#include "view/row.h"

#define BUCKET_WIDTH 7
#define FIELD_NAME_SIZE (4 * MAX_METRIC_NAME + 1)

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

/* A cost, or a cost per second, for people: the timer's in seconds or cores. Returns @buf. */
#define COST_TEXT_SIZE 48
char *cost_text(const struct event *event, double cost, bool sign, char buf[COST_TEXT_SIZE]);

/* Its name in CSV and pprof, such as "sym" or "cache.l1". */
const struct text *field_name(const struct view *view, struct field field,
			      char buf[FIELD_NAME_SIZE]);

/* @name, which is a built-in column's; or memlens.NAME if a metric of the view has taken it. */
const struct text *own_name(const struct view *view, const char *name, char buf[FIELD_NAME_SIZE]);

/* What a person sees. Keys that the row does not have are empty. Returns cell->text. */
const struct text *table_cell(const struct table *table, const struct row *row, struct field field,
			      struct cell_text *cell);

/* What stands in place of a rest's keys, such as "[rest] 12 rows". Returns cell->text. */
const struct text *table_rest_label(const struct table *table, const struct row *row,
				    struct cell_text *cell);
