/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Additions to a hist that are written down first and made later, in the same order. Any thread
 * can fill a batch, which leaves the hist's own thread only to find each row and add to it.
 */
#pragma once

#include "profile/hist.h"
#include "util/buffer.h"
#include "util/hashset.h"

/* Each stands for the hist_add_*() of its name. */
enum addition_kind { ADD_ROW, ADD_STACK, ADD_REST, ADD_SHARING };

/* All zero is empty. */
struct hist_batch {
	struct hist_shape shape; /* only its keys and details count */
	struct addition *additions;
	size_t count, capacity;
	struct buffer data;   /* of each addition: its keys, and then its tally or summary */
	struct hashset texts; /* from batch_keep() */
	bool failed;	      /* something found no memory, which batch_apply() then reports */
};

/* Empties it for a hist of @shape. */
void batch_begin(struct hist_batch *batch, struct hist_shape shape);
/* Empties it too, and leaves its shape. */
void batch_release(struct hist_batch *batch);

/* These borrow the text of @keys. */
void batch_add(struct hist_batch *batch, enum addition_kind kind, const union value keys[KEY_COUNT],
	       const struct tally *tally);
void batch_add_sharing(struct hist_batch *batch, const union value keys[KEY_COUNT],
		       const struct line_summary *summary);

/* A copy of @text that lasts until the batch is emptied. */
const struct text *batch_keep(struct hist_batch *batch, const struct text *text);

/* 0 or -ENOMEM. */
int batch_apply(const struct hist_batch *batch, struct hist *hist);
