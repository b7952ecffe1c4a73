/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside a hist: the cache lines that its rows name. All zero is an empty set. */
#pragma once

#include "profile/entry.h"
#include "profile/sharing.h"

struct lines {
	struct hashset set;
};

/* Each takes the hist's keys, since lines of different hosts stay apart only if rows do. */
const struct line *lines_find(const struct lines *lines, const struct row_keys *row);
struct line *lines_get(struct lines *lines, const struct row_keys *row); /* NULL: no memory */
int lines_merge(struct lines *into, unsigned int keys, const struct lines *from);

/* Frees the lines that none of @entries names, and multiplies the others by @factor. */
void lines_sweep(struct lines *lines, const struct hashset *entries, double factor);
void lines_clear(struct lines *lines);
