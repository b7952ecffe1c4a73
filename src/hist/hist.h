/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rows of one event, merged by their keys. A hist is flat; tables regroup it into levels. */
#pragma once

#include "hist/tally.h"
#include "resolve/place.h"

struct hist;
struct hist_entry;

/* A small hist inside each row, made on first use, that merges and fades with the row. */
enum detail {
	DETAIL_INSTRUCTIONS, /* by KEY_OBJECT and KEY_INSTRUCTION */
	DETAIL_STACKS,	     /* by KEY_STACK */
	DETAIL_COUNT
};

struct hist_shape {
	unsigned int keys;    /* KEY_BIT()s */
	unsigned int details; /* BIT() of each enum detail */
};

/* The KEY_BIT()s that a place must have for this shape, those of its details included. */
unsigned int hist_shape_keys(struct hist_shape shape);

int hist_new(struct hist_shape shape, struct hist **out);
void hist_free(struct hist *hist);
void hist_clear(struct hist *hist);

/* These copy what they keep. On -ENOMEM nothing of the place or row was added. */
int hist_add(struct hist *hist, const struct place *place);
int hist_add_row(struct hist *hist, const union value keys[KEY_COUNT], const struct tally *tally);

/* Adds cost that belongs to no known row, such as the `rest` of a log. */
void hist_add_rest(struct hist *hist, const struct tally *tally);

/* @from must have every key of @into; rows that differ only in other keys merge. */
int hist_merge(struct hist *into, const struct hist *from);

/* Multiplies everything by @factor and frees the rows that have faded away. */
void hist_decay(struct hist *hist, double factor);

/* Tells the hist that a drain is complete: all samples up to some moment have been added. */
void hist_settle(struct hist *hist);

const struct tally *hist_total(const struct hist *hist); /* rows and rest */
const struct tally *hist_rest(const struct hist *hist);
size_t hist_size(const struct hist *hist);

/* Walks the rows in no order: start with *@cursor at 0, stop at NULL. */
const struct hist_entry *hist_next(const struct hist *hist, size_t *cursor);

const struct tally *hist_entry_tally(const struct hist_entry *entry);
union value hist_entry_key(const struct hist_entry *entry, enum key key);
const struct hist *hist_entry_detail(const struct hist_entry *entry, enum detail detail);
