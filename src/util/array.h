/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Growing arrays, and searching sorted ones. */
#pragma once

#include "util/base.h"

/* Makes room for @count items in *@items_at, the address of a pointer. 0 or -ENOMEM. */
int array_reserve(void *items_at, size_t *capacity, size_t count, size_t item_size);

/*
 * How many of the @count sorted @items lie before @key: those for which @is_before holds.
 * Inline, so that the call is too.
 */
static inline size_t array_count_before(const void *items, size_t count, size_t item_size,
					bool (*is_before)(const void *item, const void *key),
					const void *key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (is_before((const char *)items + middle * item_size, key))
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
