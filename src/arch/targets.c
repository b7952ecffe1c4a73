// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/targets.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/sort.h"

#define TABLE_CHUNK_BYTES 512
/* Reads of tables and look-ups of functions in one search. In the kernel each is a system call. */
#define MAX_LOOKUPS 512
/* Larger code that is entered only at its start is no cold part, but a tail call or a thunk. */
#define MAX_COLD_BLOCK_BYTES 4096

struct address_list {
	uint64_t *items;
	size_t count, capacity;
};

struct loop_range {
	uint64_t start, end;
};

struct target_search {
	struct code_reader *reader;
	uint64_t start, end;
	uint8_t *targets;
	struct address_list exits;	/* where it jumps to, outside itself */
	struct address_list references; /* perhaps jump tables */
	unsigned int tables_needed, tables_found;
	unsigned int lookups;
	bool leaves, only_computed;
	struct loop_range loops,
		tight_loops; /* from the first target of a backward jump to the last jump */
	uint64_t after_call; /* the end of the last call */
};

static int remember(struct address_list *list, uint64_t address)
{
	if (array_reserve(&list->items, &list->capacity, list->count + 1, sizeof(*list->items)))
		return -ENOMEM;
	list->items[list->count++] = address;
	return 0;
}

static void sort_addresses(struct address_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_numbers);
}

/* Returns whether @address is in the function. */
static bool mark(struct target_search *search, uint64_t address)
{
	if (address < search->start || address >= search->end)
		return false;
	bit_set(search->targets, address - search->start);
	return true;
}

static bool may_look_up(struct target_search *search)
{
	return search->lookups++ < MAX_LOOKUPS;
}

static void extend(struct loop_range *range, uint64_t start, uint64_t end)
{
	*range = (struct loop_range){ range->end ? MIN(range->start, start) : start, end };
}

static void note_loop(struct target_search *search, const struct flow *flow, uint64_t next)
{
	if (flow->call)
		search->after_call = next;
	if (flow->call || flow->target < search->start || flow->target >= next)
		return;
	extend(&search->loops, flow->target, next);
	if (flow->target >= search->after_call)
		extend(&search->tight_loops, flow->target, next);
}

static uint64_t table_entry(const struct jump_table *table, const uint8_t *bytes)
{
	unsigned int spare_bits = 64 - 8 * table->entry_size;
	uint64_t value = 0;

	memcpy(&value, bytes, table->entry_size);
	if (table->is_signed)
		value = (int64_t)(value << spare_bits) >> spare_bits;
	return table->origin + table->scale * value;
}

/* Without a count, a table is read for as long as its entries point into the function. */
static int follow_jump(struct target_search *search, uint64_t jump)
{
	struct code_reader *reader = search->reader;
	uint8_t chunk[TABLE_CHUNK_BYTES];
	struct jump_table table;
	unsigned int count = 0;
	ssize_t got = sizeof(chunk);
	int ret = may_look_up(search) ?
			  reader->isa->jump_table(reader, search->start, jump, &table) :
			  -ENODATA;

	search->leaves = true;
	if (ret)
		return ret == -ENOENT ? 0 : ret;
	for (uint64_t at = table.address; got == sizeof(chunk); at += sizeof(chunk)) {
		if (!may_look_up(search))
			return -ENODATA;
		got = reader->source.read(reader->source.ctx, at, chunk, sizeof(chunk));
		for (ssize_t i = 0; i + table.entry_size <= got; i += table.entry_size) {
			uint64_t target = table_entry(&table, chunk + i);

			if (!mark(search, target)) {
				if (!table.count)
					return count ? 0 : -ENODATA;
				if (remember(&search->exits, target))
					return -ENOMEM;
			}
			if (++count == table.count)
				return 0;
		}
	}
	return count && !table.count ? 0 : -ENODATA;
}

/*
 * An unwinder enters a landing pad, which no instruction names. But a pad takes its arguments
 * from the unwinder, so code never falls into one: it follows a jump, a return or a call.
 */
static int search_body(struct target_search *search)
{
	const struct isa *isa = search->reader->isa;
	struct flow flow = { 0 };
	struct walk walk;
	int ret = 0;

	walk_start(&walk, search->reader, search->start, search->end);
	for (; walk_ready(&walk); walk_advance(&walk, flow.length)) {
		if (isa->flow(isa, walk.bytes, &flow))
			return -ENODATA;
		if (flow.landing && !search->only_computed)
			mark(search, walk.bytes.address);
		if (flow.target && !search->only_computed && !mark(search, flow.target) &&
		    !flow.call && remember(&search->exits, flow.target))
			return -ENOMEM;
		if (flow.reference && !mark(search, flow.reference) &&
		    remember(&search->references, flow.reference))
			return -ENOMEM;
		note_loop(search, &flow, walk.bytes.address + flow.length);
		search->tables_needed |= flow.table;
		search->leaves |= flow.leaves;
		if (flow.computed)
			ret = follow_jump(search, walk.bytes.address) ?: ret;
	}
	return walk.bytes.address == search->end ? ret : -ENODATA;
}

/* Nothing says where a table ends, so it is read for as long as its entries point to code. */
static int search_table(struct target_search *search, uint64_t table, enum table_kind kind)
{
	const struct code_source *source = &search->reader->source;
	unsigned int size = kind == TABLE_OFFSETS ? 4 : search->reader->isa->pointer_size;
	const struct jump_table layout = { .origin = kind == TABLE_OFFSETS ? table : 0,
					   .entry_size = size,
					   .scale = 1,
					   .is_signed = kind == TABLE_OFFSETS };
	uint8_t chunk[TABLE_CHUNK_BYTES];
	uint64_t start = 0, end = 0;
	ssize_t got = sizeof(chunk);

	for (uint64_t at = table; got == sizeof(chunk); at += sizeof(chunk)) {
		if (!may_look_up(search))
			return -ENODATA;
		got = source->read(source->ctx, at, chunk, sizeof(chunk));
		for (ssize_t i = 0; i + size <= got; i += size) {
			uint64_t target = table_entry(&layout, chunk + i);

			if (mark(search, target)) {
				search->tables_found |= kind;
				continue;
			}
			if (target < start || target >= end) {
				if (!may_look_up(search))
					return -ENODATA;
				if (source->function(source->ctx, target, &start, &end))
					return 0;
			}
			/* A case that was moved to the cold part, which may jump back. */
			if (kind == TABLE_OFFSETS && remember(&search->exits, target))
				return -ENOMEM;
		}
	}
	return 0;
}

static int search_tables(struct target_search *search)
{
	const struct address_list *list = &search->references;
	int ret = 0;

	if (!search->tables_needed)
		return 0;
	sort_addresses(&search->references);
	for (size_t i = 0; !ret && i < list->count; i++) {
		if (i && list->items[i] == list->items[i - 1])
			continue;
		ret = search_table(search, list->items[i], TABLE_OFFSETS);
		if (!ret)
			ret = search_table(search, list->items[i], TABLE_POINTERS);
	}
	return !ret && (search->tables_needed & ~search->tables_found) ? -ENODATA : ret;
}

static int search_neighbour(struct target_search *search, uint64_t start, uint64_t end)
{
	const struct isa *isa = search->reader->isa;
	struct flow flow = { 0 };
	struct walk walk;

	walk_start(&walk, search->reader, start, end);
	for (; walk_ready(&walk); walk_advance(&walk, flow.length)) {
		if (isa->flow(isa, walk.bytes, &flow))
			flow = (struct flow){ .length = 1 };
		mark(search, flow.target);
	}
	return walk.bytes.address == end ? 0 : -ENODATA;
}

/* Compilers move unlikely blocks to a function of their own, which jumps back into this one. */
static int search_neighbours(struct target_search *search)
{
	const struct code_source *source = &search->reader->source;
	uint64_t start, end, done = 0;
	int ret = 0;

	sort_addresses(&search->exits);
	for (size_t i = 0; !ret && i < search->exits.count; i++) {
		uint64_t address = search->exits.items[i];

		if (address < done || (i && address == search->exits.items[i - 1]))
			continue;
		if (!may_look_up(search))
			return -ENODATA;
		/* The kernel's return thunk, which every function jumps to, spans a megabyte. */
		if (source->function(source->ctx, address, &start, &end) || address < start ||
		    address >= end || (address == start && end - start > MAX_COLD_BLOCK_BYTES))
			continue;
		done = end;
		ret = end - start > MAX_SEARCHED_BYTES ? -ENODATA :
							 search_neighbour(search, start, end);
	}
	return ret;
}

/*
 * A cold part that ends in a throw or an abort never jumps back, so the function that enters it
 * cannot be found. Of code with no way out, only loops can be hot, and only they are trusted.
 */
static void mark_dead_end(struct target_search *search)
{
	/* Where the last call does not return, a jump back over any call may be no loop. */
	struct loop_range loops =
		search->after_call == search->end ? search->tight_loops : search->loops;

	if (search->leaves || search->exits.count || search->tables_needed)
		return;
	for (uint64_t at = search->start; at < search->end; at++)
		if (at < loops.start || at >= loops.end)
			mark(search, at);
}

int targets_find(struct code_reader *reader, uint64_t start, uint64_t end, uint8_t *targets)
{
	struct target_search search = { reader, start, end, targets };
	int ret = search_body(&search);

	if (!ret)
		ret = search_tables(&search);
	if (!ret)
		ret = search_neighbours(&search);
	mark_dead_end(&search);
	free(search.exits.items);
	free(search.references.items);
	return ret;
}

int targets_find_computed(struct code_reader *reader, uint64_t start, uint64_t end,
			  uint8_t *targets)
{
	struct target_search search = { reader, start, end, targets, .only_computed = true };
	int ret = search_body(&search) ?: search_tables(&search);

	free(search.exits.items);
	free(search.references.items);
	return ret;
}
