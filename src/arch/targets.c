// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/targets.h"

#include <stdlib.h>

#include "util/array.h"

#define TABLE_CHUNK_BYTES 512
/* Reads of tables and look-ups of functions in one survey. In the kernel each is a system call. */
#define MAX_PROBES 512
/* Larger code that is entered only at its start is no cold part, but a tail call or a thunk. */
#define MAX_COLD_BLOCK_BYTES 4096

struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

struct span {
	uint64_t start, end;
};

struct survey {
	struct text *text;
	uint64_t start, end;
	uint8_t *targets;
	struct addresses exits;	     /* where it jumps to, outside itself */
	struct addresses references; /* perhaps jump tables */
	unsigned int tables_needed, tables_found;
	unsigned int probes;
	bool leaves;
	struct span loops,
		tight_loops; /* from the first target of a backward jump to the last jump */
	uint64_t after_call; /* the end of the last call */
};

static int remember(struct addresses *list, uint64_t address)
{
	if (array_reserve(&list->items, &list->capacity, list->count + 1, sizeof(*list->items)))
		return -ENOMEM;
	list->items[list->count++] = address;
	return 0;
}

static int compare_addresses(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static void sort_addresses(struct addresses *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_addresses);
}

/* Returns whether @address is in the function. */
static bool mark(struct survey *survey, uint64_t address)
{
	if (address < survey->start || address >= survey->end)
		return false;
	bit_set(survey->targets, address - survey->start);
	return true;
}

static bool may_probe(struct survey *survey)
{
	return survey->probes++ < MAX_PROBES;
}

static void extend(struct span *span, uint64_t start, uint64_t end)
{
	*span = (struct span){ span->end ? MIN(span->start, start) : start, end };
}

static void note_loop(struct survey *survey, const struct flow *flow, uint64_t next)
{
	if (flow->call)
		survey->after_call = next;
	if (flow->call || flow->target < survey->start || flow->target >= next)
		return;
	extend(&survey->loops, flow->target, next);
	if (flow->target >= survey->after_call)
		extend(&survey->tight_loops, flow->target, next);
}

/*
 * An unwinder enters a landing pad, which no instruction names. But a pad takes its arguments
 * from the unwinder, so code never falls into one: it follows a jump, a return or a call.
 */
static int survey_body(struct survey *survey)
{
	const struct isa *isa = survey->text->isa;
	struct flow flow = { 0 };
	struct walk walk;

	walk_start(&walk, survey->text, survey->start, survey->end);
	for (; walk_ready(&walk); walk_advance(&walk, flow.length)) {
		if (isa->flow(isa, walk.bytes, &flow))
			return -ENODATA;
		if (flow.landing)
			mark(survey, walk.bytes.address);
		if (flow.target && !mark(survey, flow.target) && !flow.call &&
		    remember(&survey->exits, flow.target))
			return -ENOMEM;
		if (flow.reference && !mark(survey, flow.reference) &&
		    remember(&survey->references, flow.reference))
			return -ENOMEM;
		note_loop(survey, &flow, walk.bytes.address + flow.length);
		survey->tables_needed |= flow.table;
		survey->leaves |= flow.leaves;
	}
	return walk.bytes.address == survey->end ? 0 : -ENODATA;
}

static uint64_t table_entry(const uint8_t *bytes, unsigned int size, enum table_kind kind,
			    uint64_t table)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (uint64_t)bytes[i] << (8 * i);
	return kind == TABLE_OFFSETS ? table + (int32_t)value : value;
}

/* Nothing says where a table ends, so it is read for as long as its entries point to code. */
static int survey_table(struct survey *survey, uint64_t table, enum table_kind kind)
{
	const struct code_source *source = &survey->text->source;
	unsigned int size = kind == TABLE_OFFSETS ? 4 : survey->text->isa->pointer_size;
	uint8_t chunk[TABLE_CHUNK_BYTES];
	uint64_t start = 0, end = 0;
	ssize_t got = sizeof(chunk);

	for (uint64_t at = table; got == sizeof(chunk); at += sizeof(chunk)) {
		if (!may_probe(survey))
			return -ENODATA;
		got = source->read(source->ctx, at, chunk, sizeof(chunk));
		for (ssize_t i = 0; i + size <= got; i += size) {
			uint64_t target = table_entry(chunk + i, size, kind, table);

			if (mark(survey, target)) {
				survey->tables_found |= kind;
				continue;
			}
			if (target < start || target >= end) {
				if (!may_probe(survey))
					return -ENODATA;
				if (source->function(source->ctx, target, &start, &end))
					return 0;
			}
			/* A case that was moved to the cold part, which may jump back. */
			if (kind == TABLE_OFFSETS && remember(&survey->exits, target))
				return -ENOMEM;
		}
	}
	return 0;
}

static int survey_tables(struct survey *survey)
{
	const struct addresses *list = &survey->references;
	int ret = 0;

	if (!survey->tables_needed)
		return 0;
	sort_addresses(&survey->references);
	for (size_t i = 0; !ret && i < list->count; i++) {
		if (i && list->items[i] == list->items[i - 1])
			continue;
		ret = survey_table(survey, list->items[i], TABLE_OFFSETS);
		if (!ret)
			ret = survey_table(survey, list->items[i], TABLE_POINTERS);
	}
	return !ret && (survey->tables_needed & ~survey->tables_found) ? -ENODATA : ret;
}

static int survey_neighbour(struct survey *survey, uint64_t start, uint64_t end)
{
	const struct isa *isa = survey->text->isa;
	struct flow flow = { 0 };
	struct walk walk;

	walk_start(&walk, survey->text, start, end);
	for (; walk_ready(&walk); walk_advance(&walk, flow.length)) {
		if (isa->flow(isa, walk.bytes, &flow))
			flow = (struct flow){ .length = 1 };
		mark(survey, flow.target);
	}
	return walk.bytes.address == end ? 0 : -ENODATA;
}

/* Compilers move unlikely blocks to a function of their own, which jumps back into this one. */
static int survey_neighbours(struct survey *survey)
{
	const struct code_source *source = &survey->text->source;
	uint64_t start, end, done = 0;
	int ret = 0;

	sort_addresses(&survey->exits);
	for (size_t i = 0; !ret && i < survey->exits.count; i++) {
		uint64_t address = survey->exits.items[i];

		if (address < done || (i && address == survey->exits.items[i - 1]))
			continue;
		if (!may_probe(survey))
			return -ENODATA;
		/* The kernel's return thunk, which every function jumps to, spans a megabyte. */
		if (source->function(source->ctx, address, &start, &end) || address < start ||
		    address >= end || (address == start && end - start > MAX_COLD_BLOCK_BYTES))
			continue;
		done = end;
		ret = end - start > MAX_SURVEYED_BYTES ? -ENODATA :
							 survey_neighbour(survey, start, end);
	}
	return ret;
}

/*
 * A cold part that ends in a throw or an abort never jumps back, so the function that enters it
 * cannot be found. Of code with no way out, only loops can be hot, and only they are trusted.
 */
static void doubt_dead_end(struct survey *survey)
{
	/* Where the last call does not return, a jump back over any call may be no loop. */
	struct span loops = survey->after_call == survey->end ? survey->tight_loops : survey->loops;

	if (survey->leaves || survey->exits.count || survey->tables_needed)
		return;
	for (uint64_t at = survey->start; at < survey->end; at++)
		if (at < loops.start || at >= loops.end)
			mark(survey, at);
}

int targets_find(struct text *text, uint64_t start, uint64_t end, uint8_t *targets)
{
	struct survey survey = { text, start, end, targets };
	int ret = survey_body(&survey);

	if (!ret)
		ret = survey_tables(&survey);
	if (!ret)
		ret = survey_neighbours(&survey);
	doubt_dead_end(&survey);
	free(survey.exits.items);
	free(survey.references.items);
	return ret;
}
