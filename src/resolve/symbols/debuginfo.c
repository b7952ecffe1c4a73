// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Never ask libdw for a unit's sub-DIE here: to find it, libdw opens the split DWARF file that
 * the unit names, which may be a FIFO.
 */
#include "resolve/symbols/debuginfo.h"

#include <dwarf.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "resolve/symbols/budget.h"
#include "resolve/symbols/debugfile.h"
#include "resolve/symbols/dwarfimage.h"
#include "resolve/symbols/members.h"
#include "resolve/symbols/spans.h"
#include "util/clock.h"
#include "util/hashset.h"

#define MAX_INDEX_NS (3 * NS_PER_SECOND) /* of CPU time */
#define STEPS_A_CLOCK_READING 64
#define MAX_SCOPE_DEPTH 12
#define SPANS_A_STEP 1024
#define MAX_VARIABLE_BYTES (1ULL << 42)
#define MAX_CACHE (16 << 20) /* libdw's own memory, beyond the size of the sections */
#define LINE_TABLE_GROWTH 24 /* bytes that libdw needs for each of a usual line program */

/* Addresses, tagged with the offsets of their DIEs. */
struct index {
	struct spans spans;
	bool built;
	int (*add_unit)(struct debuginfo *info, Dwarf_Die *unit);
};

struct debuginfo {
	const struct binary_origin *origin;
	struct dwarf_image image, shared_image;
	Dwarf *dwarf, *shared;
	size_t cache; /* what libdw has allocated */
	struct index units, variables;
	struct hashset units_read; /* those whose lines libdw holds */
	uint64_t deadline, steps;
	char text[PATH_MAX];
};

/* libdw neither tells nor limits what it allocates, so that is measured from outside. */
static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void charge_since(struct debuginfo *info, size_t before)
{
	size_t now = heap_in_use();

	info->cache += now > before ? now - before : 0;
}

static void close_dwarf(struct debuginfo *info)
{
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	info->dwarf = info->shared = NULL;
	hashset_clear(&info->units_read, NULL);
	info->cache = 0;
}

static bool cache_is_full(const struct debuginfo *info)
{
	return info->cache > MAX_CACHE + info->image.size;
}

/* Starting over is the only way to make libdw give memory back. */
static bool open_dwarf(struct debuginfo *info)
{
	if (cache_is_full(info))
		close_dwarf(info);
	if (info->dwarf)
		return true;
	info->dwarf = dwarf_begin_elf(info->image.elf, DWARF_C_READ, NULL);
	if (info->dwarf && info->shared_image.elf) {
		info->shared = dwarf_begin_elf(info->shared_image.elf, DWARF_C_READ, NULL);
		dwarf_setalt(info->dwarf, info->shared);
	}
	return info->dwarf;
}

static bool out_of_time(struct debuginfo *info)
{
	return !(++info->steps % STEPS_A_CLOCK_READING) &&
	       clock_ns(CLOCK_THREAD_CPUTIME_ID) > info->deadline;
}

static int add_span(struct debuginfo *info, struct spans *spans, Dwarf_Die *die, uint64_t start,
		    uint64_t size, bool open)
{
	int ret = 0;

	/* A linker moves what it discards to address 0, or to 1 where 0 would end a list. */
	if (start <= 1)
		return 0;
	if (spans->count == spans->capacity)
		ret = spans_reserve(spans, spans->count / 2 + SPANS_A_STEP, info->origin);
	return ret ?: spans_add(spans, start, size, dwarf_dieoffset(die), open);
}

/* From the unit itself, since clang writes no .debug_aranges. */
static int add_ranges(struct debuginfo *info, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	int ret = 0;

	while (!ret && (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0)
		ret = out_of_time(info) ?
			      -ETIME :
			      add_span(info, &info->units.spans, unit, start, end - start, false);
	return ret;
}

/* 0 unless the variable lives at one fixed address. */
static Dwarf_Addr address_of(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) ||
	    block.length < 2)
		return 0;
	if (block.data[0] == DW_OP_addr && (block.length == 5 || block.length == 9))
		return load_number(block.data + 1, block.length - 1);
	if (block.data[0] != DW_OP_addrx || block.length > 6 ||
	    dwarf_getlocation(&location, &ops, &count) || count != 1 ||
	    dwarf_getlocation_attr(&location, ops, &indexed) || dwarf_formaddr(&indexed, &address))
		return 0;
	return address;
}

static int add_scope(struct debuginfo *info, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;
	int ret = 0;

	if (depth > MAX_SCOPE_DEPTH)
		return 0;
	for (int end = dwarf_child(scope, &die); !end && !ret; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (out_of_time(info))
			return -ETIME;
		if (tag == DW_TAG_variable)
			ret = add_span(info, &info->variables.spans, &die, address_of(&die),
				       MAX_VARIABLE_BYTES, true);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
			 tag == DW_TAG_lexical_block)
			ret = add_scope(info, &die, depth + 1);
	}
	return ret;
}

static int add_variables(struct debuginfo *info, Dwarf_Die *unit)
{
	return add_scope(info, unit, 0);
}

/* When time or memory runs out, the units that were reached stay usable. */
static void build(struct debuginfo *info, struct index *index)
{
	Dwarf_Off at = 0, next;
	size_t header_size;
	int ret = 0;

	index->built = true;
	info->deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MAX_INDEX_NS;
	for (; !ret && open_dwarf(info) && clock_ns(CLOCK_THREAD_CPUTIME_ID) < info->deadline &&
	       !dwarf_nextcu(info->dwarf, at, &next, &header_size, NULL, NULL, NULL);
	     at = next) {
		size_t before = heap_in_use();
		Dwarf_Die unit;

		if (!dwarf_offdie(info->dwarf, at + header_size, &unit))
			break;
		ret = index->add_unit(info, &unit);
		charge_since(info, before);
	}
	spans_sort(&index->spans);
	close_dwarf(info);
}

static const struct span *find(struct debuginfo *info, struct index *index, uint64_t address)
{
	const struct span *span;

	if (!index->built)
		build(info, index);
	span = spans_find(&index->spans, address);
	return span && open_dwarf(info) ? span : NULL;
}

int debuginfo_new(const struct elffile *file, const struct binary_origin *origin,
		  struct debuginfo **out)
{
	struct debuginfo *info = calloc(1, sizeof(*info));
	struct elffile *shared = NULL;
	int ret;

	if (!info)
		return -ENOMEM;
	info->origin = origin;
	info->units.add_unit = add_ranges;
	info->variables.add_unit = add_variables;
	ret = dwarf_image_load(&info->image, file, origin);
	if (ret) {
		debuginfo_free(info);
		return ret;
	}
	if (!debugfile_shared(file, origin, &shared) &&
	    dwarf_image_load(&info->shared_image, shared, origin))
		dwarf_image_clear(&info->shared_image);
	elffile_free(shared);
	*out = info;
	return 0;
}

void debuginfo_free(struct debuginfo *info)
{
	if (!info)
		return;
	close_dwarf(info);
	spans_clear(&info->units.spans);
	spans_clear(&info->variables.spans);
	dwarf_image_clear(&info->image);
	dwarf_image_clear(&info->shared_image);
	free(info);
}

size_t debuginfo_memory(const struct debuginfo *info)
{
	if (!info)
		return 0;
	return sizeof(*info) + info->image.size + info->shared_image.size + info->cache +
	       spans_memory(&info->units.spans) + spans_memory(&info->variables.spans);
}

static bool lines_fit(const struct debuginfo *info, Dwarf_Die *unit)
{
	struct region lines = info->image.lines;
	Dwarf_Attribute attribute;
	uint64_t length;
	Dwarf_Word at;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &at) ||
	    at >= lines.size || lines.size - at < 12)
		return false;
	length = load_number(info->image.bytes + lines.offset + at, 4);
	if (length == UINT32_MAX)
		length = load_number(info->image.bytes + lines.offset + at + 4, 8);
	return length < lines.size && budget_allows(info->origin, length * LINE_TABLE_GROWTH);
}

/* Has libdw read the lines of the unit in @span, which it then keeps. */
static bool read_lines(struct debuginfo *info, const struct span *span, Dwarf_Die *unit)
{
	uint64_t hash = hash_number(span->tag);
	Dwarf_Lines *lines;
	size_t before, count;
	bool found;

	if (hashset_find(&info->units_read, hash, NULL, NULL))
		return dwarf_offdie(info->dwarf, span->tag, unit);
	before = heap_in_use();
	found = dwarf_offdie(info->dwarf, span->tag, unit) && dwarf_tag(unit) > 0;
	charge_since(info, before);
	if (!found || !lines_fit(info, unit))
		return false;
	before = heap_in_use();
	found = !hashset_add(&info->units_read, hash, info) &&
		!dwarf_getsrclines(unit, &lines, &count);
	charge_since(info, before);
	return found;
}

int debuginfo_line(struct debuginfo *info, uint64_t address, const char **file, unsigned int *line)
{
	const struct span *span = find(info, &info->units, address);
	const char *name, *folder;
	Dwarf_Attribute attribute;
	Dwarf_Line *row;
	Dwarf_Die unit;
	int number;

	if (!span || !read_lines(info, span, &unit))
		return -ENOENT;
	row = dwarf_getsrc_die(&unit, address);
	name = dwarf_linesrc(row, NULL, NULL);
	if (!name || dwarf_lineno(row, &number) || number <= 0)
		return -ENOENT;
	folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	if (name[0] == '/' || !folder || folder[0] != '/')
		snprintf(info->text, sizeof(info->text), "%.*s", PATH_MAX - 1, name);
	else
		snprintf(info->text, sizeof(info->text), "%.2000s/%.2000s", folder, name);
	*file = info->text;
	*line = number;
	return 0;
}

int debuginfo_member(struct debuginfo *info, uint64_t address, const char **member)
{
	const struct span *span = find(info, &info->variables, address);
	size_t before = span ? heap_in_use() : 0;
	Dwarf_Die variable;
	int ret = -ENOENT;

	if (!span)
		return ret;
	if (dwarf_offdie(info->dwarf, span->tag, &variable))
		ret = members_describe(&variable, address - span->start, info->text,
				       sizeof(info->text));
	charge_since(info, before);
	if (!ret)
		*member = info->text;
	return ret;
}
