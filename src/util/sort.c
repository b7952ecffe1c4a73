// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/sort.h"

#define FEW 32

static bool precedes(const struct sort_pair *a, const struct sort_pair *b)
{
	return a->key != b->key ? a->key < b->key : a->value < b->value;
}

static void insertion_sort(struct sort_pair *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct sort_pair moved = items[i];
		size_t to = i;

		for (; to && precedes(&moved, &items[to - 1]); to--)
			items[to] = items[to - 1];
		items[to] = moved;
	}
}

static uint8_t digit(const struct sort_pair *item, bool of_key, unsigned int shift)
{
	return (of_key ? item->key : item->value) >> shift;
}

/* A radix sort, by the highest eight bits in which the items differ. */
static void radix_sort(struct sort_pair *items, uint32_t count)
{
	uint32_t next[256], ends[256] = { 0 }, start = 0;
	uint64_t keys = 0, values = 0;
	unsigned int shift;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		keys |= items[i].key ^ items[0].key;
		values |= items[i].value ^ items[0].value;
		sorted = sorted && !precedes(&items[i], &items[i - 1]);
	}
	if (sorted)
		return;
	shift = 56 - __builtin_clzll((keys ?: values) | 0xff);
	for (size_t i = 0; i < count; i++)
		ends[digit(&items[i], keys, shift)]++;
	for (size_t d = 0; d < 256; d++) {
		next[d] = start;
		start = ends[d] += start;
	}
	start = 0;
	for (size_t d = 0; d < 256; start = ends[d++]) {
		while (next[d] < ends[d]) {
			struct sort_pair moved = items[next[d]];
			struct sort_pair *home = &items[next[digit(&moved, keys, shift)]++];

			if (digit(&moved, keys, shift) != d) {
				items[next[d]] = *home;
				*home = moved;
			}
		}
		sort_pairs(items + start, ends[d] - start);
	}
}

void sort_pairs(struct sort_pair *items, uint32_t count)
{
	if (count > FEW)
		radix_sort(items, count);
	else
		insertion_sort(items, count);
}

int compare_numbers(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return COMPARE(left, right);
}
