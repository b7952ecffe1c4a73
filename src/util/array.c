// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/array.h"

#include <stdlib.h>
#include <string.h>

int array_reserve(void *items_at, size_t *capacity, size_t count, size_t item_size)
{
	size_t wanted = MAX(count, *capacity + *capacity / 2 + 4);
	void *items;

	if (count <= *capacity)
		return 0;
	memcpy(&items, items_at, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_at, &items, sizeof(items));
	*capacity = wanted;
	return 0;
}
