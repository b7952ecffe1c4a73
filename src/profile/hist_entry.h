/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One row of a hist. */
#pragma once

#include "model/tally.h"
#include "model/where.h"

struct hist;
struct hist_entry;

/* A small hist inside each row, made on first use, that merges and fades with the row. */
enum detail {
	DETAIL_INSTRUCTIONS, /* by KEY_OBJECT and KEY_INSTRUCTION */
	DETAIL_STACKS,	     /* by KEY_STACK, packed by the outer hist's frames */
	DETAIL_COUNT
};

struct hist_shape {
	unsigned int keys;    /* KEY_BIT()s */
	unsigned int details; /* BIT() of each enum detail */
	/* For whoever fills a profile. */
	const struct where *where; /* may be NULL */
	unsigned int hidden_keys;  /* those of .keys that the view does not show */
	uint64_t quantum_ns;	   /* of KEY_TIME; 0 leaves the choice to us */
	unsigned int max_quanta;   /* if we choose; see quanta_extend() */
};

/*
 * A row that was read from a log is unpacked into the caller's block, and the result lasts until
 * that block ends. The tally of a detail's row lasts as long as that row.
 */
#define hist_entry_tally(entry) hist_entry_unpack(entry, &(struct tally){ 0 })
const struct tally *hist_entry_unpack(const struct hist_entry *entry, struct tally *zeroed);
double hist_entry_cost(const struct hist_entry *entry);

union value hist_entry_key(const struct hist_entry *entry, enum key key);

/* NULL if the row has none. Its total is less than the row's if some samples came without. */
const struct hist *hist_entry_detail(const struct hist_entry *entry, enum detail detail);

/* Both look only at @keys. The order is by number or by bytes, in the order of enum key. */
uint64_t hist_entry_hash(const struct hist_entry *entry, unsigned int keys, uint64_t seed);
int hist_entry_compare(const struct hist_entry *a, const struct hist_entry *b, unsigned int keys);
