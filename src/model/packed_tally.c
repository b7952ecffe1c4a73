// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/packed_tally.h"

#include <malloc.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define TALLY_WORDS (sizeof(struct tally) / WORD)
_Static_assert(TALLY_WORDS == 64, "each word of a tally has a bit in a mask");
/* The votes, which are not simply added up, are stored either all or not at all. */
#define SUMMED_WORDS (offsetof(struct tally, footprint) / WORD)
#define VOTE_BYTES (sizeof(struct tally) - SUMMED_WORDS * WORD)
#define VOTES (~0ULL << SUMMED_WORDS)

static void *votes_of(const struct tally *tally)
{
	return (char *)tally + SUMMED_WORDS * WORD;
}

size_t tally_pack_at(const struct tally *tally, struct packed_tally *to)
{
	struct packed_tally head = { tally->cost };
	uint64_t cost, word;
	size_t count = 0;

	memcpy(&cost, &tally->cost, WORD);
	/* Unrolled, each word has a branch of its own, and those of unmeasured groups never fail.
	 */
#pragma GCC unroll 64
	for (size_t i = 0; i < SUMMED_WORDS; i++) {
		memcpy(&word, (const char *)tally + i * WORD, WORD);
		if (!word)
			continue;
		to->words[count] = word;
		count += word != cost;
		head.stored |= (uint64_t)(word != cost) << i;
		head.as_cost |= 1ULL << i;
	}
	head.as_cost &= ~head.stored;
	if (tally->footprint || tally->stride) {
		memcpy(&to->words[count], votes_of(tally), VOTE_BYTES);
		count += VOTE_BYTES / WORD;
		head.stored |= VOTES;
	}
	*to = head;
	return sizeof(head) + count * WORD;
}

int tally_pack(const struct tally *tally, struct packed_tally **packed)
{
	union {
		struct packed_tally packed;
		char bytes[MAX_PACKED_BYTES];
	} room;
	size_t size = tally_pack_at(tally, &room.packed);
	struct packed_tally *to = *packed;

	if (malloc_usable_size(to) < size && !(to = realloc(to, size)))
		return -ENOMEM;
	*packed = memcpy(to, &room, size);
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

static void add_word(void *sum, const void *part)
{
	double a, b;

	memcpy(&a, sum, WORD);
	memcpy(&b, part, WORD);
	a += b;
	memcpy(sum, &a, WORD);
}

static void add_votes(void *sum, const void *part)
{
	struct tally a, b;

	memcpy(votes_of(&a), sum, VOTE_BYTES);
	memcpy(votes_of(&b), part, VOTE_BYTES);
	tally_add_votes(&a, &b);
	memcpy(sum, votes_of(&a), VOTE_BYTES);
}

bool packed_tally_add_in_place(struct packed_tally *sum, const struct packed_tally *part)
{
	const uint64_t *word = part->words;
	uint64_t used = part->as_cost | part->stored, *to;

	if (!sum || used & ~(sum->as_cost | sum->stored) || sum->as_cost & ~part->as_cost)
		return false;
	sum->cost += part->cost;
	to = sum->words;
	for (uint64_t left = sum->stored & ~VOTES; left; left &= left - 1, to++) {
		if (left & -left & part->stored)
			add_word(to, word++);
		else if (left & -left & part->as_cost)
			add_word(to, &part->cost);
	}
	if (part->stored & VOTES)
		add_votes(to, word);
	return true;
}

void tally_add_packed(struct tally *sum, const struct packed_tally *part)
{
	const uint64_t *word = part->words;

	for (uint64_t left = part->as_cost; left; left &= left - 1)
		add_word((char *)sum + __builtin_ctzll(left) * WORD, &part->cost);
	for (uint64_t left = part->stored & ~VOTES; left; left &= left - 1)
		add_word((char *)sum + __builtin_ctzll(left) * WORD, word++);
	if (part->stored & VOTES)
		add_votes(votes_of(sum), word);
}
