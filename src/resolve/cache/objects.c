// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/cache/objects.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "resolve/cache/sites.h"

/* Dropping fewer sites than this would cost more time than it gives memory. */
#define SITES_WORTH_DROPPING (64 << 10)
/* Two tables that take turns in one place would be read again and again. Then one must wait. */
#define FREE_EVICTIONS 2
#define REST_ROUNDS 30

struct objects {
	struct hashset by_number, by_content;
	uint64_t max_memory, memory;
	size_t max_loaded, loaded;
	uint64_t clock, round, round_start;
	int64_t last_number;
};

unsigned int host_machine(void)
{
	/* The linker's name for this program's own header. */
	extern const Elf64_Ehdr __ehdr_start;

	return __ehdr_start.e_machine;
}

int objects_new(uint64_t max_memory, size_t max_loaded, struct objects **out)
{
	struct objects *objects = calloc(1, sizeof(*objects));

	if (!objects)
		return -ENOMEM;
	objects->max_memory = max_memory;
	objects->max_loaded = max_loaded;
	objects->round = 1;
	*out = objects;
	return 0;
}

void objects_free(struct objects *objects)
{
	if (!objects)
		return;
	hashset_clear(&objects->by_number, NULL);
	hashset_clear(&objects->by_content, NULL);
	free(objects);
}

uint64_t objects_round(const struct objects *objects)
{
	return objects->round;
}

struct object *objects_find(struct objects *objects, int64_t number)
{
	return hashset_find(&objects->by_number, hash_number(number), NULL, NULL);
}

struct object *objects_get(struct objects *objects, uint64_t content, const char *name)
{
	struct object *object = hashset_find(&objects->by_content, content, NULL, NULL);
	size_t size = strlen(name) + 1;

	if (object) {
		object->refs++;
		return object;
	}
	object = calloc(1, sizeof(*object) + size);
	if (!object)
		return NULL;
	object->store = objects;
	object->content = content;
	object->number = ++objects->last_number;
	object->refs = 1;
	memcpy(object->name, name, size);
	if (hashset_add(&objects->by_number, hash_number(object->number), object) ||
	    (content && hashset_add(&objects->by_content, content, object))) {
		object_put(object);
		return NULL;
	}
	return object;
}

void object_put(struct object *object)
{
	if (!object || --object->refs)
		return;
	object_unload(object);
	hashset_remove(&object->store->by_number, hash_number(object->number), object);
	hashset_remove(&object->store->by_content, object->content, object);
	free(object);
}

void object_touch(struct object *object)
{
	object->used = ++object->store->clock;
}

static bool is_budgeted(const struct object *object)
{
	return object->table && object->ops->memory;
}

static size_t cache_bytes(const struct object *object)
{
	return object->site_bytes + (object->code ? code_memory(object->code) : 0);
}

static void book(struct object *object)
{
	size_t bytes = 0;

	if (is_budgeted(object))
		bytes = object->ops->memory(object->table) + cache_bytes(object);
	object->store->memory += bytes - object->charged;
	object->charged = bytes;
}

void object_forget(struct object *object)
{
	sites_clear(object);
	book(object);
}

void object_unload(struct object *object)
{
	if (!object->table)
		return;
	object->store->loaded -= is_budgeted(object);
	if (object->ops->free)
		object->ops->free(object->table);
	object->table = NULL;
	object->denied = 0;
	object_forget(object);
}

static void evict(struct object *object)
{
	if (++object->evictions > FREE_EVICTIONS)
		object->rests_until = object->store->round + REST_ROUNDS;
	object_unload(object);
}

static bool is_resting(const struct object *object)
{
	return object->store->round < object->rests_until;
}

/* Unloads the least recently used object, unless it was used after @limit. */
static bool evict_one(struct objects *objects, const struct object *spared, uint64_t limit)
{
	struct object *object, *oldest = NULL;
	size_t cursor = 0;

	while ((object = hashset_next(&objects->by_number, &cursor)))
		if (object != spared && is_budgeted(object) && object->used <= limit &&
		    (!oldest || object->used < oldest->used))
			oldest = object;
	if (oldest)
		evict(oldest);
	return oldest;
}

void object_load(struct object *object, const struct table_ops *ops, void *table,
		 unsigned int machine)
{
	struct objects *objects = object->store;

	object->ops = ops;
	object->table = table;
	object->machine = machine;
	object_touch(object);
	objects->loaded += is_budgeted(object);
	if (objects->loaded > objects->max_loaded)
		evict_one(objects, object, UINT64_MAX);
	object_charge(object);
}

/* What would be free with all objects evicted that this round has not used. */
static uint64_t attainable(const struct objects *objects)
{
	const struct object *object;
	uint64_t busy = 0;
	size_t cursor = 0;

	while ((object = hashset_next(&objects->by_number, &cursor)))
		if (object->used > objects->round_start)
			busy += object->charged;
	return objects->max_memory - MIN(busy, objects->max_memory);
}

/* Objects of this round are spared, or a working set beyond the budget would reload forever. */
static void make_room(struct object *object, size_t bytes)
{
	struct objects *objects = object->store;

	while (objects->memory + bytes > objects->max_memory &&
	       evict_one(objects, object, objects->round_start))
		;
}

bool object_reserve(struct object *object, size_t bytes)
{
	const struct objects *objects = object->store;

	object_touch(object);
	book(object);
	if (bytes <= objects->max_memory - MIN(objects->memory, objects->max_memory))
		return true;
	if (is_resting(object) || bytes > attainable(objects)) {
		object->denied = MAX(object->denied, bytes);
		return false;
	}
	make_room(object, bytes);
	return true;
}

void object_charge(struct object *object)
{
	size_t before = object->charged;

	book(object);
	/* Looking for a victim walks all objects, so it is done for each 4 KiB and not each site.
	 */
	if (object->charged >> 12 != before >> 12)
		make_room(object, 0);
}

void object_trim(struct object *object)
{
	const struct objects *objects = object->store;
	size_t bytes = cache_bytes(object);

	if (bytes < SITES_WORTH_DROPPING)
		return;
	if (is_budgeted(object) ? objects->memory > objects->max_memory :
				  bytes > objects->max_memory / 4)
		object_forget(object);
}

void objects_settle(struct objects *objects)
{
	uint64_t room = attainable(objects);
	struct object *object;
	size_t cursor = 0;

	/* An object that went without gets another chance once there is room for it. */
	while ((object = hashset_next(&objects->by_number, &cursor))) {
		if (object->denied && object->denied <= room && !is_resting(object)) {
			room -= object->denied;
			evict(object);
		}
	}
	objects->round++;
	objects->round_start = objects->clock;
}
