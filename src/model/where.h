/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The conditions of --where, on the keys of a sample or row. */
#pragma once

#include "model/key.h"
#include "util/error.h"

struct condition {
	enum key key;
	bool negated;
	char *pattern;
	bool literal; /* the pattern is no glob */
};

/* All zero keeps everything. */
struct where {
	struct condition *conditions;
	size_t count, capacity;
	unsigned int keys; /* KEY_BIT()s */
};

/* @text is KEY=GLOB or KEY!=GLOB. */
int where_add(struct where *where, const char *text, struct error *err);

/* Adds the condition that @key has exactly @value. 0 or -ENOMEM. */
int where_add_value(struct where *where, enum key key, union value value);
void where_release(struct where *where);

/*
 * Tests the conditions on @keys, and no others. A key must match one of its patterns with =, if it
 * has any, and none of those with !=. @where may be NULL.
 */
bool where_keeps(const struct where *where, unsigned int keys, const union value values[KEY_COUNT]);
