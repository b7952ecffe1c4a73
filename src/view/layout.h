/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* -s, -F and their companions, parsed: which rows, which columns, in what order. */
#pragma once

#include "view/field.h"
#include "view/view.h"

#define MAX_FIELDS 2048

struct field_list {
	struct field at[MAX_FIELDS];
	size_t count;
};

struct layout {
	unsigned int keys;		/* KEY_BIT()s of all levels */
	unsigned int levels[KEY_COUNT]; /* of each; without a hierarchy there is one */
	unsigned int level_count;
	struct field_list fields;  /* the columns, keys included */
	struct field_list order;   /* rows descend by these, and then by cost */
	unsigned int named_groups; /* GROUP_BIT()s that -F named, which show even if all `other` */
	size_t top;		   /* 0 keeps all */
	double percent_limit;
	bool hierarchy, breakdown_total, color, stacks;
	bool contended_only;
	struct metrics *metrics;
};

/* Fills the keys, levels, fields and order of @layout, whose .metrics is set. */
int layout_parse(struct layout *layout, const struct view_options *options, struct error *err);

const struct layout *view_layout(const struct view *view);

/* Whether -s and -F take @name for a key, field or group, and so never for a metric. */
bool layout_has_name(const char *name);
