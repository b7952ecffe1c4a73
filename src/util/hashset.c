// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/hashset.h"

#include <stdlib.h>
#include <xxhash.h>

#include "util/sort.h"

#define SMALLEST_TABLE 4
#define LARGE_SET 16384 /* whose items do not fit in a CPU's own cache */

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}

static void place(struct hashset *set, struct hashset_slot slot)
{
	size_t mask = set->capacity - 1, i = slot.hash & mask;

	while (set->slots[i].item)
		i = (i + 1) & mask;
	set->slots[i] = slot;
}

static int resize(struct hashset *set, size_t capacity)
{
	struct hashset fresh = { calloc(capacity, sizeof(*set->slots)), capacity, set->count };

	if (!fresh.slots)
		return -ENOMEM;
	for (size_t i = 0; i < set->capacity; i++)
		if (set->slots[i].item)
			place(&fresh, set->slots[i]);
	free(set->slots);
	*set = fresh;
	return 0;
}

int hashset_add(struct hashset *set, uint64_t hash, void *item)
{
	if ((set->count + 1) * 4 > set->capacity * 3 &&
	    resize(set, MAX(SMALLEST_TABLE, set->capacity * 2)))
		return -ENOMEM;
	place(set, (struct hashset_slot){ hash, item });
	set->count++;
	return 0;
}

void *hashset_adopt(struct hashset *set, uint64_t hash, void *item, void (*free_item)(void *item))
{
	if (item && hashset_add(set, hash, item)) {
		free_item(item);
		return NULL;
	}
	return item;
}

void *hashset_get(struct hashset *set, uint64_t hash,
		  bool (*matches)(const void *item, const void *key), const void *key, size_t size)
{
	void *item = hashset_find(set, hash, matches, key);

	return item ?: hashset_adopt(set, hash, calloc(1, size), free);
}

int hashset_mark(struct hashset *set, uint64_t hash)
{
	return hashset_find(set, hash, NULL, NULL) ? 1 : hashset_add(set, hash, set);
}

/* Closes the gap by moving later items back, so that lookups never meet a tombstone. */
static void remove_at(struct hashset *set, size_t gap)
{
	size_t mask = set->capacity - 1;

	for (size_t i = (gap + 1) & mask; set->slots[i].item; i = (i + 1) & mask) {
		if (((i - set->slots[i].hash) & mask) >= ((i - gap) & mask)) {
			set->slots[gap] = set->slots[i];
			gap = i;
		}
	}
	set->slots[gap].item = NULL;
	set->count--;
}

void hashset_remove(struct hashset *set, uint64_t hash, const void *item)
{
	size_t mask = set->capacity - 1;

	if (!set->count)
		return;
	for (size_t i = hash & mask; set->slots[i].item; i = (i + 1) & mask) {
		if (set->slots[i].hash == hash && set->slots[i].item == item) {
			remove_at(set, i);
			return;
		}
	}
}

void *hashset_next(const struct hashset *set, size_t *cursor)
{
	while (*cursor < set->capacity) {
		/* An odd stride: copying in hash order would pile a growing set into one run. */
		void *item = set->slots[((*cursor)++ * 0x9e3779b1U) & (set->capacity - 1)].item;

		if (item)
			return item;
	}
	return NULL;
}

void hashset_filter(struct hashset *set, bool (*keep)(void *item, void *ctx), void *ctx)
{
	size_t mask = set->capacity - 1, start = 0;

	if (!set->count)
		return;
	/* Starting at an empty slot, no removal can move a visited item ahead of us. */
	while (set->slots[start].item)
		start++;
	for (size_t n = 1; n <= mask; n++) {
		size_t i = (start + n) & mask;

		while (set->slots[i].item && !keep(set->slots[i].item, ctx))
			remove_at(set, i);
	}
	/* Failing to shrink only wastes room. */
	if (set->capacity > 64 && set->count * 8 < set->capacity)
		resize(set, set->capacity / 2);
}

/* free() joins a block with its neighbours, which in any other order misses the cache each time. */
static void sort_by_address(struct hashset *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->capacity; i++) {
		void *item = set->slots[i].item;

		set->slots[count] = (struct hashset_slot){ (uintptr_t)item, item };
		count += item != NULL;
	}
	sort_pairs((struct sort_pair *)set->slots, count);
	set->capacity = count;
}

void hashset_clear(struct hashset *set, void (*free_item)(void *item))
{
	if (free_item && set->count >= LARGE_SET && set->count <= UINT32_MAX)
		sort_by_address(set);
	for (size_t i = 0; free_item && i < set->capacity; i++)
		if (set->slots[i].item)
			free_item(set->slots[i].item);
	free(set->slots);
	*set = (struct hashset){ 0 };
}
