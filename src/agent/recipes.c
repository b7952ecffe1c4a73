// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/recipes.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/clock.h"
#include "util/hashset.h"

#define KERNEL_PID (-1)
/* Per drain, so that a crowd of cold instructions cannot hold up the next hot one. */
#define LEARNING_NS (2 * NS_PER_MS)

struct learnt {
	struct recipe_key key;
	struct recipe recipe;
};

struct process {
	int32_t pid;
	struct hashset learnt;
};

struct wanted {
	struct recipe_key key;
	struct sample sample;
};

struct recipes {
	struct program *program;
	struct hashset processes;
	size_t count;
	struct wanted *wanted;
	size_t wanted_count, wanted_room;
};

struct span {
	struct recipes *recipes;
	uint64_t start, size;
};

int recipes_new(struct program *program, struct recipes **out)
{
	struct recipes *recipes = calloc(1, sizeof(*recipes));

	if (!recipes)
		return -ENOMEM;
	recipes->program = program;
	*out = recipes;
	return 0;
}

static void free_process(void *item)
{
	struct process *process = item;

	hashset_clear(&process->learnt, free);
	free(process);
}

void recipes_free(struct recipes *recipes)
{
	if (!recipes)
		return;
	hashset_clear(&recipes->processes, free_process);
	free(recipes->wanted);
	free(recipes);
}

static bool keep_outside(void *item, void *ctx)
{
	const struct span *span = ctx;
	struct learnt *learnt = item;

	if (learnt->key.ip - span->start >= span->size)
		return true;
	program_drop_recipe(span->recipes->program, &learnt->key);
	span->recipes->count--;
	free(learnt);
	return false;
}

static bool drop_process(void *item, void *ctx)
{
	struct span all = { ctx, 0, UINT64_MAX };
	struct process *process = item;

	hashset_filter(&process->learnt, keep_outside, &all);
	free_process(process);
	return false;
}

static struct process *find_process(const struct recipes *recipes, int32_t pid)
{
	return hashset_find(&recipes->processes, hash_number((uint32_t)pid), NULL, NULL);
}

/* Returns @item once it is in @set; frees it and returns NULL if that fails. */
static void *adopt(struct hashset *set, uint64_t hash, void *item)
{
	if (item && hashset_add(set, hash, item)) {
		free(item);
		return NULL;
	}
	return item;
}

static bool has_key(const void *item, const void *key)
{
	return !memcmp(item, key, sizeof(struct recipe_key));
}

static void install(struct recipes *recipes, int32_t pid, const struct learnt *fresh)
{
	uint64_t hash = hash_bytes(&fresh->key, sizeof(fresh->key), 0);
	struct process *process;
	struct learnt *learnt;

	/* Starting afresh needs no record of use: what is hot is back after one drain. */
	if (recipes->count >= MAX_RECIPES)
		hashset_filter(&recipes->processes, drop_process, recipes);
	process = find_process(recipes, pid) ?:
					       adopt(&recipes->processes, hash_number((uint32_t)pid),
						     calloc(1, sizeof(*process)));
	if (!process)
		return;
	process->pid = pid;
	learnt = hashset_find(&process->learnt, hash, has_key, &fresh->key);
	if (learnt && !memcmp(learnt, fresh, sizeof(*fresh)))
		return;
	if (!learnt) {
		learnt = adopt(&process->learnt, hash, malloc(sizeof(*learnt)));
		if (!learnt)
			return;
		recipes->count++;
	}
	*learnt = *fresh;
	/* Without it the address stays unknown, which the dump counts. */
	program_set_recipe(recipes->program, &fresh->key, &fresh->recipe);
}

void recipes_want(struct recipes *recipes, const struct cell_key *key, const struct sample *sample)
{
	struct wanted *wanted;

	/* One that is left out asks again with its next sample. */
	if (array_reserve(&recipes->wanted, &recipes->wanted_room, recipes->wanted_count + 1,
			  sizeof(*wanted)))
		return;
	wanted = &recipes->wanted[recipes->wanted_count++];
	wanted->key = (struct recipe_key){ key->ip, key->flags & CELL_KERNEL ? 0 : key->image };
	wanted->sample = (struct sample){ .flags = sample->flags,
					  .time = sample->time,
					  .pid = sample->pid,
					  .tid = sample->tid,
					  .ip = sample->ip,
					  .samples = sample->samples };
}

static int hotter_first(const void *a, const void *b)
{
	const struct sample *left = &((const struct wanted *)a)->sample;
	const struct sample *right = &((const struct wanted *)b)->sample;

	if (left->samples != right->samples)
		return left->samples > right->samples ? -1 : 1;
	/* User code before the kernel's, which is dearer to read. */
	return (left->ip > right->ip) - (left->ip < right->ip);
}

static void learn(struct recipes *recipes, const struct wanted *wanted, const struct sink *sink)
{
	const struct sample *sample = &wanted->sample;
	struct learnt fresh = { .key = wanted->key };
	struct recipe *recipe = &fresh.recipe;

	if (sink->recipe(sink->ctx, sample, recipe))
		return;
	if (recipe->code_size >= RECIPE_CODE_BYTES)
		*recipe = (struct recipe){ 0 };
	/* BPF compares all the bytes. */
	memset(recipe->code + recipe->code_size, 0, RECIPE_CODE_BYTES - recipe->code_size);
	install(recipes, sample->flags & SAMPLE_KERNEL ? KERNEL_PID : sample->pid, &fresh);
}

void recipes_learn(struct recipes *recipes, const struct sink *sink)
{
	uint64_t deadline;

	if (!recipes->wanted_count)
		return;
	qsort(recipes->wanted, recipes->wanted_count, sizeof(*recipes->wanted), hotter_first);
	deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + LEARNING_NS;
	for (size_t i = 0; i < recipes->wanted_count; i++) {
		learn(recipes, &recipes->wanted[i], sink);
		if (clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline)
			break;
	}
	recipes->wanted_count = 0;
}

void recipes_follow(struct recipes *recipes, const struct sideband *record)
{
	struct span span = { recipes, record->mapping.start, record->mapping.size };
	struct process *process = find_process(recipes, record->pid);

	if (!process)
		return;
	if (record->kind == SIDEBAND_KSYMBOL ||
	    (record->kind == SIDEBAND_MMAP && record->mapping.executable)) {
		hashset_filter(&process->learnt, keep_outside, &span);
	} else if (record->kind == SIDEBAND_EXEC ||
		   (record->kind == SIDEBAND_EXIT && record->pid == record->tid)) {
		hashset_remove(&recipes->processes, hash_number((uint32_t)record->pid), process);
		drop_process(process, recipes);
	}
}
