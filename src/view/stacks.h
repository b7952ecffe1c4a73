/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The call stacks behind a row. */
#pragma once

#include "util/buffer.h"
#include "view/table.h"

struct stack_share {
	const struct text *frames; /* innermost first, one a line; never empty */
	const struct tally *tally;
};

struct row_stacks {
	const struct hist_entry **at; /* the costliest first */
	size_t count;
	struct tally without; /* the part of the row that has no stack */
	struct hist *hist;
	const struct frames *frames;
	struct buffer text;
};

/* Stacks that agree in their innermost @depth frames merge; 0 is all. Release even on -ENOMEM. */
int row_stacks_get(const struct table *table, const struct row *row, unsigned int depth,
		   struct row_stacks *stacks);
void row_stacks_release(struct row_stacks *stacks);

/*
 * Visits the @most costliest ways into @row, each as a line of text: "|- 60.0%  inner <- outer".
 * After the first, those below @least_percent of the row are left out. 0 or -errno.
 */
int for_each_chain(const struct table *table, const struct row *row, size_t most,
		   double least_percent,
		   int (*visit)(void *ctx, const struct row *row, const struct text *line),
		   void *ctx);

/* Spells out one of them. Its text lasts until the next call. */
struct stack_share row_stack(struct row_stacks *stacks, size_t index);

/* Gives the frame at *@frames and its length, and moves on. NULL after the last. */
const char *next_frame(const char **frames, size_t *length);

/*
 * Visits stacks that sum to the table's total. What has none gets one frame: its function if
 * that is a key, NAME_REST for a rest, else NAME_UNKNOWN. 0 or -ENOMEM.
 */
int for_each_stack(const struct table *table,
		   void (*visit)(void *ctx, const struct row *row, const struct stack_share *stack),
		   void *ctx);
