// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/drain.h"

#include <stdlib.h>
#include <string.h>

#include "util/hashset.h"
#include "util/sort.h"

/* Small enough to stay in cache, and to blind this CPU's sampling only briefly. */
#define BATCH_BYTES 32768
/* Cells that are put in order together. */
#define SORTED_CELLS 8192

struct drain {
	struct program *program;
	struct hashset kept[MAP_PAIRS]; /* stacks and cgroup paths of this drain, by their keys */
	uint64_t keys[SORTED_CELLS * sizeof(struct cell_key) / sizeof(uint64_t)];
	uint64_t values[SORTED_CELLS * sizeof(struct cell) / sizeof(uint64_t)];
	struct sort_pair order[SORTED_CELLS];
};

int drain_new(struct program *program, struct drain **out)
{
	struct drain *drain = calloc(1, sizeof(*drain));

	if (!drain)
		return -ENOMEM;
	drain->program = program;
	*out = drain;
	return 0;
}

void drain_free(struct drain *drain)
{
	free(drain);
}

/* Only as far as it goes. */
static void *copy_stack(const void *value)
{
	const struct stack *stack = value;
	size_t depth = MIN(stack->kernel_depth + stack->user_depth, MAX_STACK_DEPTH);
	size_t size = offsetof(struct stack, frames) + depth * sizeof(*stack->frames);
	void *copy = malloc(size);

	return copy ? memcpy(copy, stack, size) : NULL;
}

/* BPF walks from the cgroup up, so the names come in reverse. */
static void *copy_cgroup_path(const void *value)
{
	const struct cgroup_path *path = value;
	size_t size = MIN(path->size, sizeof(path->names)), end = size;
	char *text = calloc(1, size + 2);

	if (!text)
		return NULL;
	text[0] = '/';
	while (end) {
		const char *name = path->names + size - end;
		size_t length = strnlen(name, end - 1);

		end -= length + 1;
		text[end] = '/';
		memcpy(text + end + 1, name, length);
	}
	return text;
}

static size_t batch_size(struct map_shape shape)
{
	return BATCH_BYTES / MAX(shape.key_size, shape.value_size);
}

/* Puts one batch behind the @held entries that are in the buffers. */
static ssize_t take(struct drain *drain, enum map_pair pair, uint64_t *cursor, size_t held)
{
	struct map_shape shape = program_shape(drain->program, pair);

	return program_take(drain->program, pair, cursor,
			    (char *)drain->keys + held * shape.key_size,
			    (char *)drain->values + held * shape.value_size, batch_size(shape));
}

static int keep_all(struct drain *drain, enum map_pair pair, void *(*copy)(const void *value))
{
	size_t value_size = program_shape(drain->program, pair).value_size;
	uint64_t cursor = 0;
	ssize_t count;

	while ((count = take(drain, pair, &cursor, 0)) > 0) {
		for (ssize_t i = 0; i < count; i++)
			hashset_adopt(&drain->kept[pair], hash_number(drain->keys[i]),
				      copy((const char *)drain->values + i * value_size), free);
	}
	return (int)count;
}

static const void *find_kept(const struct drain *drain, enum map_pair pair, uint64_t key)
{
	return key ? hashset_find(&drain->kept[pair], hash_number(key), NULL, NULL) : NULL;
}

static unsigned int sample_flags(const struct cell_key *key, const struct cell *cell)
{
	unsigned int flags = key->flags;

	return (flags & CELL_KERNEL ? SAMPLE_KERNEL :
		key->fixed_code	    ? SAMPLE_FIXED_CODE :
				      0) |
	       (flags & CELL_GUEST ? SAMPLE_GUEST : 0) |
	       (flags & CELL_OVERFLOW ? SAMPLE_OVERFLOW : 0) |
	       (flags & CELL_ADDRESS ? SAMPLE_ADDRESS : 0) | (flags & CELL_COLD ? SAMPLE_COLD : 0) |
	       (flags & CELL_UPDATE ? SAMPLE_UPDATE : 0) |
	       (flags & CELL_NO_RECIPE ? SAMPLE_NO_RECIPE : 0) |
	       (key->data_node ? SAMPLE_DATA_NODE : 0) |
	       (cell->file_offset & MAPPING_CONFIRMED ? SAMPLE_MAPPING : 0);
}

static void visit(const struct drain *drain, const struct cell_key *key, const struct cell *cell,
		  const struct drain_visitor *visitor)
{
	const struct settings *settings = program_settings(drain->program);
	const struct stack *stack = find_kept(drain, STACK_MAP, key->stack);
	uint64_t slot_ns = program_idle_slot(drain->program);
	bool ownerless = (key->flags & CELL_OVERFLOW) && key->pid < 0 && !key->comm[0];
	char comm[sizeof(key->comm) + 1] = "";
	struct sample sample = {
		.flags = sample_flags(key, cell),
		.time = cell->time + program_clock_offset(drain->program),
		.pid = key->pid,
		.tid = settings->want_tid ? key->tid : -1,
		.cpu = settings->want_cpu ? key->cpu : -1,
		.node = -1,
		.comm = ownerless ? NULL : raw_of(comm),
		.cgroup = raw_of(find_kept(drain, CGROUP_MAP, key->cgroup)),
		.cgroup_v1 = raw_of(find_kept(drain, CGROUP_MAP, key->cgroup_v1)),
		.image = key->image,
		.layout = key->layout,
		.ip = key->ip,
		.inode = cell->inode,
		.file_offset = cell->file_offset & ~MAPPING_CONFIRMED,
		.address = key->address,
		.page_size = key->page_shift ? 1ULL << key->page_shift : 0,
		.data_node = key->data_node - 1,
		.access = key->access,
		.samples = cell->samples,
		.period = cell->period,
		.cost = cell->cost,
		.first_slot = slot_ns ? cell->time / slot_ns : 0,
		.slots = cell->slots,
	};

	memcpy(comm, key->comm, sizeof(key->comm));
	if (stack) {
		sample.stack = (const uint64_t *)stack->frames;
		sample.kernel_depth = stack->kernel_depth;
		sample.user_depth = stack->user_depth;
		sample.flags |= stack->incomplete ? SAMPLE_INCOMPLETE : 0;
	}
	visitor->cell(visitor->ctx, key, &sample);
}

/*
 * The agent sleeps for seconds and wakes to cold caches. In order of address, a cell finds the
 * symbols, code and row that it needs where the one before it left them.
 */
static void visit_in_order(struct drain *drain, size_t count, const struct drain_visitor *visitor)
{
	struct map_shape shape = program_shape(drain->program, CELL_MAP);
	const char *keys = (char *)drain->keys, *values = (char *)drain->values;
	struct cell_key key = { 0 };
	struct cell cell = { 0 };

	for (size_t i = 0; i < count; i++) {
		memcpy(&key.ip, keys + i * shape.key_size, sizeof(key.ip));
		drain->order[i] = (struct sort_pair){ key.ip, i };
	}
	sort_pairs(drain->order, count);
	for (const struct sort_pair *next = drain->order; next < drain->order + count; next++) {
		memcpy(&key, keys + next->value * shape.key_size, shape.key_size);
		memcpy(&cell, values + next->value * shape.value_size, shape.value_size);
		visit(drain, &key, &cell, visitor);
	}
}

static int visit_all(struct drain *drain, const struct drain_visitor *visitor)
{
	size_t batch = batch_size(program_shape(drain->program, CELL_MAP)), held = 0;
	uint64_t cursor = 0;
	ssize_t count;

	do {
		count = take(drain, CELL_MAP, &cursor, held);
		held += MAX(count, 0);
		if (count <= 0 || held + batch > SORTED_CELLS) {
			visit_in_order(drain, held, visitor);
			held = 0;
		}
	} while (count > 0);
	return (int)count;
}

int drain_run(struct drain *drain, const struct drain_visitor *visitor)
{
	int ret = keep_all(drain, STACK_MAP, copy_stack);

	if (!ret)
		ret = keep_all(drain, CGROUP_MAP, copy_cgroup_path);
	if (!ret)
		ret = visit_all(drain, visitor);
	for (int pair = 0; pair < MAP_PAIRS; pair++)
		hashset_clear(&drain->kept[pair], free);
	return ret;
}
