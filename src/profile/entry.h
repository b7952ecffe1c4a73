/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside a hist: a row and its keys. For the files of this folder only. */
#pragma once

#include "model/packed_tally.h"
#include "profile/hist_entry.h"
#include "util/hashset.h"

struct hist_entry {
	union {
		struct tally *tally;	     /* in this block, behind the text */
		struct packed_tally *packed; /* in a block of its own; NULL until there is any */
	};
	struct hist *details[DETAIL_COUNT];
	unsigned int keys;
	bool is_packed;
	union value values[]; /* one per bit of .keys, and then their text */
};

/* A row's keys as they are looked up: those of .values that .keys selects. */
struct row_keys {
	unsigned int keys;
	const union value *values;
};

uint64_t row_keys_hash(const struct row_keys *lookup, uint64_t seed);

/*
 * A row with these keys and no samples, in one block from malloc(); NULL if there is no memory.
 * With @names it is packed, and keeps there the text that many rows have, such as a command's.
 */
struct hist_entry *entry_new(const struct row_keys *lookup, struct hashset *names);

/* Both return 0 or -ENOMEM, which only a packed row can give. */
int entry_add(struct hist_entry *entry, const struct tally *tally);
int entry_scale(struct hist_entry *entry, double factor);

/* For hashset_find(). */
bool entry_matches(const void *entry, const void *lookup);

/* Fills the values of the keys that @entry has. */
void entry_values(const struct hist_entry *entry, union value values[KEY_COUNT]);

/* Whether a value of a data key is one place in memory, rather than NAME_COLD or the like. */
bool is_address(const struct text *value);
bool entry_has_address(const struct hist_entry *entry);
