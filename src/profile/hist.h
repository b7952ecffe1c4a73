/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rows of one event, merged by their keys. A hist is flat; tables regroup it into levels. */
#pragma once

#include "model/counter.h"
#include "profile/hist_entry.h"
#include "profile/sharing.h"

struct frames;

/* A scan makes a row with every sample. Past this, the colder half's addresses become NAME_COLD. */
#define HIST_MAX_ADDRESS_ROWS 32768

/* The KEY_BIT()s that a sample must have for this shape, those of its details included. */
unsigned int hist_shape_keys(struct hist_shape shape);

int hist_new(struct hist_shape shape, struct hist **out);
void hist_free(struct hist *hist);
void hist_clear(struct hist *hist);

/* Lets hist_add() pass over the groups outside @measured: each is a cache miss a sample. */
void hist_measure_only(struct hist *hist, unsigned int measured);

/* Makes its new rows a quarter of the size, and slower to add to. It passes on in a merge. */
void hist_pack_rows(struct hist *hist);

/* These copy what they keep. On -ENOMEM nothing of the sample or row was added. */
int hist_add(struct hist *hist, const struct sample *sample);
int hist_add_row(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally);

/*
 * For logs. The first adds a part of a row, with keys[KEY_STACK] as its stack if stacks are kept.
 * The second records what a row that was just added says of its cache line.
 */
int hist_add_stack(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally);
int hist_add_instruction(struct hist *hist, const union value keys[KEY_COUNT],
			 const struct tally *tally);
int hist_add_sharing(struct hist *hist, const union value keys[KEY_COUNT],
		     const struct line_summary *summary);

/* Adds cost that belongs to no known row, such as the `rest` of a log. */
void hist_add_rest(struct hist *hist, const struct tally *tally);

/* @from must have every key of @into; rows that differ only in other keys merge. */
int hist_merge(struct hist *into, const struct hist *from);

/*
 * Adds the rows of @from without its rest. @edit, if any, sees the keys of each and may change
 * them or supply more; it returns 1 to add the row, 0 to leave it out, or -errno.
 */
typedef int row_editor(void *ctx, union value values[KEY_COUNT], const struct tally *tally);
int hist_merge_rows(struct hist *into, const struct hist *from, row_editor *edit, void *ctx);

/* Multiplies everything by @factor and frees the rows that have faded away. */
void hist_decay(struct hist *hist, double factor);

/* See profile_shrink() and profile_limit_stacks(). Both add what they drop to @counters. */
bool hist_shrink(struct hist *hist, uint64_t counters[COUNTER_COUNT]);
void hist_limit_stacks(struct hist *hist, size_t size, uint64_t counters[COUNTER_COUNT]);

const struct frames *hist_frames(const struct hist *hist);
const struct tally *hist_total(const struct hist *hist); /* rows and rest */
const struct tally *hist_rest(const struct hist *hist);
size_t hist_size(const struct hist *hist);
unsigned int hist_keys(const struct hist *hist);

const struct hist_entry *hist_find(const struct hist *hist, const union value keys[KEY_COUNT]);

/* Walks the rows in no order: start with *@cursor at 0, stop at NULL. */
const struct hist_entry *hist_next(const struct hist *hist, size_t *cursor);

/* Who touched the cache line of @entry, which may be of another event's hist; NULL if nobody. */
const struct line *hist_line(const struct hist *hist, const struct hist_entry *entry);
