// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/recipes.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/hashset.h"

#define KERNEL_PID (-1)
/* Per call, so that a crowd of cold instructions cannot hold up the next hot one. */
#define LEARNING_NS (2 * NS_PER_MS)
#define MAX_ASKED 32

/* One array, because small blocks that last would each keep a page of the heap resident. */
struct process_recipes {
	int32_t pid;
	struct recipe_key *keys;
	size_t count, capacity;
};

struct wanted {
	struct recipe_key key;
	struct sample sample;
	bool waits; /* for the resolver */
};

struct recipes {
	struct sampler *sampler;
	struct resolver *resolver;
	struct hashset processes;
	size_t count;
	struct hashset wanted;
};

int recipes_new(struct sampler *sampler, struct resolver *resolver, struct recipes **out)
{
	struct recipes *recipes = calloc(1, sizeof(*recipes));

	if (!recipes)
		return -ENOMEM;
	recipes->sampler = sampler;
	recipes->resolver = resolver;
	*out = recipes;
	return 0;
}

static void free_process(void *item)
{
	struct process_recipes *process = item;

	free(process->keys);
	free(process);
}

void recipes_free(struct recipes *recipes)
{
	if (!recipes)
		return;
	hashset_clear(&recipes->processes, free_process);
	hashset_clear(&recipes->wanted, free);
	free(recipes);
}

static void drop_range(struct recipes *recipes, struct process_recipes *process, uint64_t start,
		       uint64_t size)
{
	for (size_t i = process->count; i--;) {
		if (process->keys[i].ip - start >= size)
			continue;
		sampler_set_recipe(recipes->sampler, &process->keys[i], NULL);
		process->keys[i] = process->keys[--process->count];
		recipes->count--;
	}
}

static bool drop_process(void *item, void *ctx)
{
	drop_range(ctx, item, 0, UINT64_MAX);
	free_process(item);
	return false;
}

static struct process_recipes *find_process(const struct recipes *recipes, int32_t pid)
{
	return hashset_find(&recipes->processes, hash_number((uint32_t)pid), NULL, NULL);
}

static bool has_key(const void *item, const void *key)
{
	return !memcmp(item, key, sizeof(struct recipe_key));
}

static bool holds(const struct process_recipes *process, const struct recipe_key *key)
{
	for (size_t i = 0; i < process->count; i++)
		if (has_key(&process->keys[i], key))
			return true;
	return false;
}

static void install(struct recipes *recipes, int32_t pid, const struct recipe_key *key,
		    const struct recipe *recipe)
{
	struct process_recipes *process;

	/* Starting afresh needs no record of use: what is hot is back after one drain. */
	if (recipes->count >= MAX_RECIPES)
		hashset_filter(&recipes->processes, drop_process, recipes);
	process = hashset_get(&recipes->processes, hash_number((uint32_t)pid), NULL, NULL,
			      sizeof(*process));
	if (!process)
		return;
	process->pid = pid;
	if (!holds(process, key)) {
		if (array_reserve(&process->keys, &process->capacity, process->count + 1,
				  sizeof(*key)))
			return;
		process->keys[process->count++] = *key;
		recipes->count++;
	}
	/* Without it the address stays unknown, which the dump counts. */
	sampler_set_recipe(recipes->sampler, key, recipe);
}

void recipes_want(struct recipes *recipes, const struct sample *sample)
{
	struct recipe_key key = { sample->ip, sample->flags & SAMPLE_KERNEL ? 0 : sample->image };
	struct wanted *wanted = hashset_get(&recipes->wanted, hash_bytes(&key, sizeof(key), 0),
					    has_key, &key, sizeof(*wanted));

	/* One that is left out asks again with its next sample. */
	if (!wanted)
		return;
	wanted->key = key;
	wanted->sample = (struct sample){ .flags = sample->flags,
					  .time = sample->time,
					  .pid = sample->pid,
					  .tid = sample->tid,
					  .ip = sample->ip,
					  .samples = wanted->sample.samples + sample->samples };
}

static int hotter_first(const void *a, const void *b)
{
	const struct sample *left = &(*(struct wanted *const *)a)->sample;
	const struct sample *right = &(*(struct wanted *const *)b)->sample;

	if (left->samples != right->samples)
		return left->samples > right->samples ? -1 : 1;
	/* User code before the kernel's, which is dearer to read. */
	return COMPARE(left->ip, right->ip);
}

static void learn(struct recipes *recipes, struct wanted *wanted)
{
	const struct sample *sample = &wanted->sample;
	struct recipe recipe = { 0 };
	int ret = resolver_recipe(recipes->resolver, sample, &recipe);

	wanted->waits = ret == -EAGAIN;
	if (ret)
		return;
	if (recipe.code_size >= RECIPE_CODE_BYTES)
		recipe = (struct recipe){ 0 };
	/* BPF compares all the bytes. */
	memset(recipe.code + recipe.code_size, 0, RECIPE_CODE_BYTES - recipe.code_size);
	install(recipes, sample->flags & SAMPLE_KERNEL ? KERNEL_PID : sample->pid, &wanted->key,
		&recipe);
}

static bool keep_waiting(void *item, void *ctx)
{
	if (((struct wanted *)item)->waits)
		return true;
	free(item);
	return false;
}

bool recipes_learn(struct recipes *recipes)
{
	size_t count = recipes->wanted.count, cursor = 0;
	struct wanted **order = count ? calloc(count, sizeof(struct wanted *)) : NULL;
	uint64_t deadline;

	if (!order)
		return false;
	for (size_t i = 0; i < count; i++) {
		order[i] = hashset_next(&recipes->wanted, &cursor);
		order[i]->waits = false;
	}
	qsort(order, count, sizeof(struct wanted *), hotter_first);
	deadline = thread_cpu_ns() + LEARNING_NS;
	for (size_t i = 0, asked = 0; i < count && asked < MAX_ASKED && thread_cpu_ns() <= deadline;
	     i++) {
		learn(recipes, order[i]);
		asked += order[i]->waits;
	}
	free(order);
	hashset_filter(&recipes->wanted, keep_waiting, NULL);
	return true;
}

void recipes_follow(struct recipes *recipes, const struct sideband *record)
{
	struct process_recipes *process = find_process(recipes, record->pid);

	if (!process)
		return;
	if (record->kind == SIDEBAND_KSYMBOL ||
	    (record->kind == SIDEBAND_MMAP && record->mapping.executable)) {
		drop_range(recipes, process, record->mapping.start, record->mapping.size);
	} else if (record->kind == SIDEBAND_EXEC ||
		   (record->kind == SIDEBAND_EXIT && record->pid == record->tid)) {
		hashset_remove(&recipes->processes, hash_number((uint32_t)record->pid), process);
		drop_process(process, recipes);
	}
}

static bool keep_running(void *item, void *ctx)
{
	const struct process_recipes *process = item;
	struct recipes *recipes = ctx;

	return process->pid == KERNEL_PID ||
	       resolver_has_process(recipes->resolver, process->pid) || drop_process(item, recipes);
}

void recipes_settle(struct recipes *recipes)
{
	hashset_filter(&recipes->processes, keep_running, recipes);
}
