/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A hash table of pointers to items that hold their own keys. All zero is an empty set. */
#pragma once

#include "util/base.h"

struct hashset_slot {
	uint64_t hash;
	void *item;
};

struct hashset {
	struct hashset_slot *slots;
	size_t capacity; /* 0 or a power of two */
	size_t count;
};

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

/* One to one, so a set keyed by a number needs no comparison of its own. */
static inline uint64_t hash_number(uint64_t n)
{
	n = (n ^ (n >> 32)) * 0x9e3779b97f4a7c15ULL;
	return n ^ (n >> 29);
}

/* @matches may be NULL when equal hashes mean equal keys. Inline, so that the call is too. */
static inline struct hashset_slot *
hashset_find_slot(const struct hashset *set, uint64_t hash,
		  bool (*matches)(const void *item, const void *key), const void *key)
{
	size_t mask = set->capacity - 1;

	if (!set->count)
		return NULL;
	for (size_t i = hash & mask; set->slots[i].item; i = (i + 1) & mask)
		if (set->slots[i].hash == hash && (!matches || matches(set->slots[i].item, key)))
			return &set->slots[i];
	return NULL;
}

static inline void *hashset_find(const struct hashset *set, uint64_t hash,
				 bool (*matches)(const void *item, const void *key),
				 const void *key)
{
	const struct hashset_slot *slot = hashset_find_slot(set, hash, matches, key);

	return slot ? slot->item : NULL;
}

/* Adds an item that is not yet in the set. 0 or -ENOMEM. */
int hashset_add(struct hashset *set, uint64_t hash, void *item);

/*
 * Finds the item, or else adds one of @size zeroed bytes, which free() releases. The caller fills
 * in the key of a new one. NULL if there is no memory.
 */
void *hashset_get(struct hashset *set, uint64_t hash,
		  bool (*matches)(const void *item, const void *key), const void *key, size_t size);

/*
 * For items that need a constructor, after hashset_find() has failed: adds @item and returns it.
 * NULL if @item is NULL, or if there is no memory, in which case @free_item has released it.
 */
void *hashset_adopt(struct hashset *set, uint64_t hash, void *item, void (*free_item)(void *item));

/* For a set of bare hashes: 1 if it had @hash, 0 if that was added, or -ENOMEM. */
int hashset_mark(struct hashset *set, uint64_t hash);

void hashset_remove(struct hashset *set, uint64_t hash, const void *item);

/* Walks the items: start with *@cursor at 0, stop at NULL. The set must not change meanwhile. */
void *hashset_next(const struct hashset *set, size_t *cursor);

/* Calls @keep once for each item and drops those that it refuses, which it may free. */
void hashset_filter(struct hashset *set, bool (*keep)(void *item, void *ctx), void *ctx);

/* Empties the set and frees its table. @free_item may be NULL. */
void hashset_clear(struct hashset *set, void (*free_item)(void *item));
