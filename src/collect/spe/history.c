// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/history.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

#define MAX_CHANGES (1U << 25)
/* Records are nearly in order. This keeps a file in which they are not from taking for ever. */
#define FARTHEST_INSERTION 1024

struct dated_value {
	uint64_t time;
	int32_t value;
};

struct dated_values {
	struct dated_value *list; /* by time */
	size_t count, capacity;
};

static bool is_until(const void *item, const void *time)
{
	return ((const struct dated_value *)item)->time <= *(const uint64_t *)time;
}

static size_t count_until(const struct dated_values *changes, uint64_t time)
{
	return array_count_before(changes->list, changes->count, sizeof(*changes->list), is_until,
				  &time);
}

int history_add(struct history *history, int32_t key, uint64_t time, int32_t value)
{
	struct dated_values *changes =
		hashset_get(&history->keys, hash_number(key), NULL, NULL, sizeof(*changes));
	size_t at;

	if (!changes)
		return -ENOMEM;
	at = count_until(changes, time);
	if ((at && changes->list[at - 1].value == value) ||
	    changes->count - at > FARTHEST_INSERTION)
		return 0;
	if (++history->changes > MAX_CHANGES)
		return -EFBIG;
	if (array_reserve(&changes->list, &changes->capacity, changes->count + 1,
			  sizeof(*changes->list)))
		return -ENOMEM;
	memmove(changes->list + at + 1, changes->list + at,
		(changes->count++ - at) * sizeof(*changes->list));
	changes->list[at] = (struct dated_value){ time, value };
	return 0;
}

int32_t history_find(const struct history *history, int32_t key, uint64_t time, int32_t otherwise)
{
	const struct dated_values *changes =
		hashset_find(&history->keys, hash_number(key), NULL, NULL);

	if (!changes || !changes->count)
		return otherwise;
	return changes->list[(count_until(changes, time) ?: 1) - 1].value;
}

static void free_changes(void *item)
{
	free(((struct dated_values *)item)->list);
	free(item);
}

void history_clear(struct history *history)
{
	hashset_clear(&history->keys, free_changes);
	history->changes = 0;
}
