// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/rank.h"

static void spread(const struct ranked *from, struct ranked *to, size_t count, unsigned int shift)
{
	uint32_t next[256] = { 0 }, start = 0;

	for (size_t i = 0; i < count; i++)
		next[(uint8_t)(from[i].rank >> shift)]++;
	for (size_t digit = 0; digit < ARRAY_SIZE(next); digit++) {
		uint32_t size = next[digit];

		next[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[(uint8_t)(from[i].rank >> shift)]++] = from[i];
}

void rank_sort(struct ranked *items, struct ranked *spare, size_t count)
{
	for (unsigned int shift = 0; shift < 32; shift += 16) {
		spread(items, spare, count, shift);
		spread(spare, items, count, shift + 8);
	}
}
