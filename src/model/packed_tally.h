/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A tally in a fifth of its size or less: most of its numbers are 0, or equal to its cost. */
#pragma once

#include "model/tally.h"

/* One block from malloc(). NULL stands for a tally that is all zero. */
struct packed_tally {
	double cost;
	uint64_t as_cost, stored; /* masks of the tally's words */
	uint64_t words[];	  /* one for each bit of .stored */
};

#define MAX_PACKED_BYTES (sizeof(struct packed_tally) + sizeof(struct tally))

/* @to has room for MAX_PACKED_BYTES. Returns how many it took. */
size_t tally_pack_at(const struct tally *tally, struct packed_tally *to);

/* Both may move *@packed, and return 0, or -ENOMEM with it unchanged. */
int tally_pack(const struct tally *tally, struct packed_tally **packed);
int packed_tally_add(struct packed_tally **packed, const struct tally *part);

/* Sets the numbers that are not 0, so @zeroed must come as its name says. */
void tally_unpack(const struct packed_tally *packed, struct tally *zeroed);

/* False, with nothing added, if @sum would need more words. */
bool packed_tally_add_in_place(struct packed_tally *sum, const struct packed_tally *part);
void tally_add_packed(struct tally *sum, const struct packed_tally *part);
