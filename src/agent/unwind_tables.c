// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/unwind_tables.h"

#include <stdlib.h>

#include "util/clock.h"

/* BPF learns of one missing table from a sample, so the neighbours come with it while room lasts.
 */
#define PAGES_AT_ONCE 64
#define MAX_WANTED_PAGES 1024
/* BPF asks again if it still matters. */
#define PATIENCE_NS (5 * NS_PER_SECOND)
/* Blocks are handed out in a circle, which is cleared ahead one part at a time. */
#define PARTS 8

struct held_page {
	struct unwind_page_key key;
	uint32_t first, count; /* blocks */
};

struct held_object {
	uint32_t number;
	struct hashset pages;
};

struct held_process {
	struct unwind_request request; /* the latest */
	uint64_t digest;	       /* of what BPF has, or 0 */
	uint64_t deadline;	       /* 0 unless it is to be brought up to date */
};

struct wanted_page {
	struct unwind_page_key key;
	uint64_t deadline;
};

struct unwind_tables {
	struct unwind_maps *maps;
	struct resolver *resolver;
	struct hashset processes, objects, wanted;
	size_t blocks_held;
	uint32_t next_block;
	bool has_stale; /* some process has a deadline */
	uint64_t now;
};

struct block_range {
	struct unwind_tables *tables;
	uint32_t first, count;
};

int unwind_tables_new(struct unwind_maps *maps, struct resolver *resolver,
		      struct unwind_tables **out)
{
	struct unwind_tables *tables = calloc(1, sizeof(*tables));

	if (!tables)
		return -ENOMEM;
	tables->maps = maps;
	tables->resolver = resolver;
	*out = tables;
	return 0;
}

static void free_object(void *item)
{
	hashset_clear(&((struct held_object *)item)->pages, free);
	free(item);
}

void unwind_tables_free(struct unwind_tables *tables)
{
	if (!tables)
		return;
	hashset_clear(&tables->processes, free);
	hashset_clear(&tables->objects, free_object);
	hashset_clear(&tables->wanted, free);
	free(tables);
}

static void drop_page(struct unwind_tables *tables, struct held_page *page)
{
	unwind_maps_drop_page(tables->maps, page->key);
	tables->blocks_held -= page->count;
	free(page);
}

static bool keep_page_outside(void *item, void *ctx)
{
	const struct block_range *range = ctx;
	struct held_page *page = item;

	if (page->first - range->first >= range->count)
		return true;
	drop_page(range->tables, page);
	return false;
}

static uint32_t allocate_blocks(struct unwind_tables *tables, uint32_t count)
{
	struct block_range part = { tables, tables->next_block, tables->maps->max_blocks / PARTS };
	struct held_object *object;
	size_t cursor = 0;

	if (part.first % part.count + count > part.count)
		part.first = roundup(part.first, part.count);
	part.first %= tables->maps->max_blocks;
	while (!(part.first % part.count) && (object = hashset_next(&tables->objects, &cursor)))
		hashset_filter(&object->pages, keep_page_outside, &part);
	tables->next_block = part.first + count;
	tables->blocks_held += count;
	return part.first;
}

static void install_page(struct unwind_tables *tables, struct unwind_page_key key,
			 const struct unwind_row *rows, uint32_t count)
{
	struct held_object *object =
		hashset_get(&tables->objects, hash_number(key.object), NULL, NULL, sizeof(*object));
	struct held_page *page = object ? malloc(sizeof(*page)) : NULL;

	if (object)
		object->number = key.object;
	if (!page)
		return;
	*page = (struct held_page){ key, .count = howmany(count, BLOCK_ROWS) };
	page->first = allocate_blocks(tables, page->count);
	if (unwind_maps_set_page(tables->maps, key, page->first, rows, count) ||
	    hashset_add(&object->pages, hash_number(key.page), page))
		drop_page(tables, page);
}

static bool keep_wanted(void *item, void *ctx)
{
	struct unwind_tables *tables = ctx;
	struct wanted_page *wanted = item;
	struct unwind_row rows[MAX_PAGE_ROWS];
	int count = resolver_unwind_rows(tables->resolver, wanted->key, rows);

	if (count == -EAGAIN && tables->now < wanted->deadline)
		return true;
	if (count > 0)
		install_page(tables, wanted->key, rows, count);
	free(wanted);
	return false;
}

/* False if BPF has it already. */
static bool want_page(struct unwind_tables *tables, struct unwind_page_key key)
{
	const struct held_object *object =
		hashset_find(&tables->objects, hash_number(key.object), NULL, NULL);
	struct wanted_page *wanted;

	if (object && hashset_find(&object->pages, hash_number(key.page), NULL, NULL))
		return false;
	wanted = hashset_get(&tables->wanted, hash_number((uint64_t)key.object << 32 | key.page),
			     NULL, NULL, sizeof(*wanted));
	if (wanted)
		*wanted = (struct wanted_page){ key, tables->now + PATIENCE_NS };
	return true;
}

static void want_around(struct unwind_tables *tables, struct unwind_page_key key)
{
	if (tables->wanted.count >= MAX_WANTED_PAGES || !want_page(tables, key) ||
	    tables->blocks_held > tables->maps->max_blocks / 2 ||
	    tables->wanted.count > MAX_WANTED_PAGES / 2)
		return;
	key.page -= key.page % PAGES_AT_ONCE;
	for (int i = 0; i < PAGES_AT_ONCE; i++, key.page++)
		want_page(tables, key);
}

static bool drop_process(void *item, void *ctx)
{
	struct held_process *process = item;

	unwind_maps_set_process(((struct unwind_tables *)ctx)->maps, process->request.image, NULL);
	free(process);
	return false;
}

static void mark_stale(struct unwind_tables *tables, struct held_process *process)
{
	process->deadline = now_ns() + PATIENCE_NS;
	tables->has_stale = true;
}

static void want_process(struct unwind_tables *tables, const struct unwind_request *request)
{
	struct held_process *process;

	/* Starting afresh needs no record of use: what runs asks again with its next sample. */
	if (tables->processes.count >= tables->maps->max_processes)
		hashset_filter(&tables->processes, drop_process, tables);
	process = hashset_get(&tables->processes, hash_number(request->pid), NULL, NULL,
			      sizeof(*process));
	if (!process)
		return;
	if (process->request.image && process->request.image != request->image)
		unwind_maps_set_process(tables->maps, process->request.image, NULL);
	*process = (struct held_process){ *request };
	mark_stale(tables, process);
}

static void update_process(struct unwind_tables *tables, struct held_process *process)
{
	const struct unwind_request *request = &process->request;
	struct unwind_process code = { .code_pages = request->code_pages };
	struct unwind_page_key page = { 0 };
	int ret = resolver_unwind_mappings(tables->resolver, request, &code, &page);
	uint64_t digest = hash_bytes(&code, sizeof(code), 0);

	if (digest != process->digest &&
	    !unwind_maps_set_process(tables->maps, request->image, &code))
		process->digest = digest;
	if (page.object)
		want_around(tables, page);
	if (ret != -EAGAIN || tables->now >= process->deadline)
		process->deadline = 0;
	tables->has_stale |= process->deadline != 0;
}

bool unwind_tables_work(struct unwind_tables *tables)
{
	struct unwind_request request;
	struct held_process *process;
	size_t cursor = 0;

	tables->now = now_ns();
	while (unwind_maps_take_request(tables->maps, &request))
		if (request.page.object)
			want_around(tables, request.page);
		else
			want_process(tables, &request);
	if (tables->has_stale) {
		tables->has_stale = false;
		while ((process = hashset_next(&tables->processes, &cursor)))
			if (process->deadline)
				update_process(tables, process);
	}
	if (tables->wanted.count)
		hashset_filter(&tables->wanted, keep_wanted, tables);
	return tables->has_stale || tables->wanted.count;
}

void unwind_tables_follow(struct unwind_tables *tables, const struct sideband *record)
{
	uint64_t hash = hash_number(record->pid);
	struct held_process *process = hashset_find(&tables->processes, hash, NULL, NULL);

	if (record->kind == SIDEBAND_LOST) {
		hashset_filter(&tables->processes, drop_process, tables);
	} else if (process && record->kind == SIDEBAND_MMAP && record->mapping.executable) {
		mark_stale(tables, process);
	} else if (process && (record->kind == SIDEBAND_EXEC ||
			       (record->kind == SIDEBAND_EXIT && record->pid == record->tid))) {
		hashset_remove(&tables->processes, hash, process);
		drop_process(process, tables);
	}
}

static bool keep_process(void *item, void *ctx)
{
	const struct held_process *process = item;

	return resolver_has_process(((struct unwind_tables *)ctx)->resolver,
				    process->request.pid) ||
	       drop_process(item, ctx);
}

static bool keep_object(void *item, void *ctx)
{
	struct block_range all = { ctx, 0, MAX_UNWIND_BLOCKS };
	struct held_object *object = item;

	if (resolver_has_object(all.tables->resolver, object->number))
		return true;
	hashset_filter(&object->pages, keep_page_outside, &all);
	free_object(object);
	return false;
}

void unwind_tables_settle(struct unwind_tables *tables)
{
	hashset_filter(&tables->processes, keep_process, tables);
	hashset_filter(&tables->objects, keep_object, tables);
}
