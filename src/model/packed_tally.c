// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/packed_tally.h"

#include <malloc.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define TALLY_WORDS (sizeof(struct tally) / WORD)
_Static_assert(TALLY_WORDS <= 64, "each word of a tally has a bit in a mask");

int tally_pack(const struct tally *tally, struct packed_tally **packed)
{
	struct packed_tally head = { tally->cost }, *to = *packed;
	uint64_t words[TALLY_WORDS], cost, word;
	size_t count = 0, size;

	memcpy(&cost, &tally->cost, WORD);
	/* Unrolled, each word has a branch of its own, and those of unmeasured groups never fail.
	 */
#pragma GCC unroll 64
	for (size_t i = 0; i < TALLY_WORDS; i++) {
		memcpy(&word, (const char *)tally + i * WORD, WORD);
		if (!word)
			continue;
		words[count] = word;
		count += word != cost;
		head.stored |= (uint64_t)(word != cost) << i;
		head.as_cost |= 1ULL << i;
	}
	head.as_cost &= ~head.stored;
	size = sizeof(head) + count * WORD;
	if (malloc_usable_size(to) < size && !(to = realloc(to, size)))
		return -ENOMEM;
	*to = head;
	memcpy(to->words, words, count * WORD);
	*packed = to;
	return 0;
}

void tally_unpack(const struct packed_tally *packed, struct tally *zeroed)
{
	size_t count = 0;

	if (!packed)
		return;
	for (uint64_t left = packed->as_cost; left; left &= left - 1)
		memcpy((char *)zeroed + __builtin_ctzll(left) * WORD, &packed->cost, WORD);
	for (uint64_t left = packed->stored; left; left &= left - 1)
		memcpy((char *)zeroed + __builtin_ctzll(left) * WORD, &packed->words[count++],
		       WORD);
}

int packed_tally_add(struct packed_tally **packed, const struct tally *part)
{
	struct tally sum = { 0 };

	tally_unpack(*packed, &sum);
	tally_add(&sum, part);
	return tally_pack(&sum, packed);
}
