// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Never ask libdw for a unit's sub-DIE: to find it, libdw opens the split DWARF file that the unit
 * names, which may be a FIFO.
 */
#include "symbolize/debuginfo.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbolize/debugfile.h"
#include "symbolize/dwarffile.h"
#include "symbolize/members.h"
#include "symbolize/spans.h"
#include "symbolize/split_unit.h"
#include "util/array.h"
#include "util/clock.h"
#include "util/hashset.h"
#include "util/text.h"

#define INDEX_CPU_NS (2 * NS_PER_SECOND)
#define MAX_SCOPE_DEPTH 12
#define MAX_ADDRESS_BYTES 16		/* of an expression */
#define MAX_VARIABLE_BYTES (1ULL << 42) /* its type will tell the size */

/* Units or variables by address, or functions by name_key(). A tag is the offset of a DIE. */
struct die_index {
	void (*add_unit)(struct debuginfo *info, Dwarf_Die *unit);
	bool built;
	struct spans spans;
};

/* A unit whose scopes were asked for. */
struct open_unit {
	Dwarf_Die die;
	struct split_unit *split; /* or NULL */
	struct spans functions;
	struct die_index variables; /* of a split unit */
};

struct debuginfo {
	const struct binary_origin *origin;
	struct dwarffile own, shared;
	struct die_index units, variables, functions;
	struct split_files split_files;
	struct hashset open_units;
	struct hashset parsed;	/* marks the units that libdw has read since the last release */
	uint64_t parsed_bytes;	/* their size */
	struct hashset tails;	/* by a path's hash, where debuginfo_short_path() cuts it */
	uint64_t discarded_end; /* of the largest function that the linker left out */
	char text[PATH_MAX];
};

/* A linker moves what it discards to address 0, or to 1 where 0 would end a list. */
static bool is_discarded(uint64_t start)
{
	return start <= 1;
}

static void add_die(struct debuginfo *info, struct die_index *index, Dwarf_Die *die, uint64_t start,
		    uint64_t size)
{
	if (!is_discarded(start) && !spans_make_room(&index->spans, info->origin))
		spans_add(&index->spans, start, size, dwarf_dieoffset(die), index != &info->units);
}

/* From the unit itself, since clang writes no .debug_aranges. */
static void add_ranges(struct debuginfo *info, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
		add_die(info, &info->units, unit, start, end - start);
		if (is_discarded(start))
			info->discarded_end = MAX(info->discarded_end, end);
	}
}

/* libdw sorts a unit's rows by address, which mixes those of discarded code with the real ones. */
static bool has_mixed_lines(const struct debuginfo *info, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; address < info->discarded_end &&
			       (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (is_discarded(start) && address < end)
			return true;
	return false;
}

/* 0 unless the variable lives at one fixed address. */
static Dwarf_Addr address_of(Dwarf_Die *variable, uint64_t bias)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address, offset = 0;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) ||
	    block.length < 2)
		return 0;
	if (block.data[0] == DW_OP_addr && (block.length == 5 || block.length == 9))
		return load_number(block.data + 1, block.length - 1);
	if ((block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx &&
	     block.data[0] != DW_OP_GNU_addr_index) ||
	    block.length > MAX_ADDRESS_BYTES || dwarf_getlocation(&location, &ops, &count))
		return 0;
	/* On arm64, clang merges variables into one and gives the offset of each. */
	if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
		offset = ops[1].number;
	else if (count != 1)
		return 0;
	if (ops->atom == DW_OP_addr)
		return ops->number ? ops->number + offset : 0;
	if (dwarf_getlocation_attr(&location, ops, &indexed) || dwarf_formaddr(&indexed, &address))
		return 0;
	return address ? address + bias + offset : 0;
}

static void add_scope(struct debuginfo *info, struct die_index *index, uint64_t bias,
		      Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	for (int end = depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable)
			add_die(info, index, &die, address_of(&die, bias), MAX_VARIABLE_BYTES);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
			 tag == DW_TAG_lexical_block)
			add_scope(info, index, bias, &die, depth + 1);
	}
}

static void add_variables(struct debuginfo *info, Dwarf_Die *unit)
{
	add_scope(info, &info->variables, 0, unit, 0);
}

static uint64_t name_key(const char *name)
{
	return hash_bytes(name, strlen(name), 0);
}

/* A public C++ function is left out, because the name that is shown for it has its scope. */
static void add_functions_in(struct debuginfo *info, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	for (int end = depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_namespace)
			add_functions_in(info, &die, depth + 1);
		if (dwarf_tag(&die) != DW_TAG_subprogram ||
		    dwarf_hasattr(&die, DW_AT_declaration) ||
		    dwarf_hasattr(&die, DW_AT_abstract_origin) ||
		    (dwarf_hasattr_integrate(&die, DW_AT_external) &&
		     dwarf_hasattr_integrate(&die, DW_AT_linkage_name)))
			continue;
		add_die(info, &info->functions, &die, name_key(dwarf_diename(&die) ?: ""), 1);
	}
}

static void add_functions(struct debuginfo *info, Dwarf_Die *unit)
{
	if (dwarf_srclang(unit) != DW_LANG_Rust)
		add_functions_in(info, unit, 0);
}

/* Half an index is true as far as it goes. */
static void build(struct debuginfo *info, struct die_index *index)
{
	uint64_t deadline = thread_cpu_ns() + INDEX_CPU_NS;
	Dwarf_CU *cu = NULL;
	Dwarf_Half version;
	Dwarf_Die unit;
	uint8_t type;

	while (thread_cpu_ns() < deadline &&
	       !dwarf_get_units(info->own.dwarf, cu, &cu, &version, &type, &unit, NULL))
		if (type != DW_UT_type)
			index->add_unit(info, &unit);
	spans_sort(&index->spans);
	index->built = true;
}

static const struct addr_span *find_die(struct debuginfo *info, struct die_index *index,
					uint64_t address, Dwarf_Die *die)
{
	const struct addr_span *span;

	if (!index->built)
		build(info, index);
	span = spans_find(&index->spans, address);
	return span && dwarf_offdie(info->own.dwarf, span->tag, die) ? span : NULL;
}

static void count_parsed(struct debuginfo *info, Dwarf_Die *unit)
{
	Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit), end;

	if (!hashset_mark(&info->parsed, hash_number((uintptr_t)unit->addr)) &&
	    !dwarf_nextcu(dwarf_cu_getdwarf(unit->cu), start, &end, NULL, NULL, NULL, NULL))
		info->parsed_bytes += end - start;
}

static void free_unit(void *item)
{
	struct open_unit *unit = item;

	split_unit_free(unit->split);
	spans_clear(&unit->functions);
	spans_clear(&unit->variables.spans);
	free(unit);
}

static struct open_unit *unit_new(struct debuginfo *info, Dwarf_Die *die)
{
	struct open_unit *unit = calloc(1, sizeof(*unit));

	if (!unit)
		return NULL;
	if (split_unit_new(&info->split_files, die, &unit->split) != -ENOMEM) {
		unit->die = unit->split ? unit->split->die : *die;
		if (scopes_index(&unit->die, info->origin, &unit->functions) != -ENOMEM)
			return unit;
	}
	free_unit(unit);
	return NULL;
}

/* NULL if memory is short. */
static struct open_unit *open_unit(struct debuginfo *info, Dwarf_Die *die)
{
	uint64_t hash = hash_number(dwarf_dieoffset(die));
	struct open_unit *unit = hashset_find(&info->open_units, hash, NULL, NULL);

	return unit ?: hashset_adopt(&info->open_units, hash, unit_new(info, die), free_unit);
}

int debuginfo_scopes(struct debuginfo *info, uint64_t address, struct scopes *scopes)
{
	struct open_unit *unit;

	if (!find_die(info, &info->units, address, &scopes->line_unit) ||
	    !(unit = open_unit(info, &scopes->line_unit)))
		return -ENOENT;
	scopes->unit = unit->die;
	count_parsed(info, &scopes->line_unit);
	count_parsed(info, &scopes->unit);
	scopes->lacks_split = !unit->split && split_unit_name(&unit->die);
	scopes->bias = unit->split ? unit->split->bias : 0;
	scopes_find(scopes, &unit->functions, address - scopes->bias);
	return 0;
}

static int unit_path(Dwarf_Die *unit, Dwarf_Die *line_unit, char *path, size_t size)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_diename(unit);
	const char *folder = dwarf_formstring(dwarf_attr(line_unit, DW_AT_comp_dir, &attribute));

	if (!name)
		return -ENOENT;
	if (name[0] == '/' || !folder)
		snprintf(path, size, "%s", name);
	else
		snprintf(path, size, "%s/%s", folder, name);
	return 0;
}

int debuginfo_unit_path(struct debuginfo *info, uint64_t address, char *path, size_t size)
{
	struct scopes scopes;

	return debuginfo_scopes(info, address, &scopes) ?:
		       unit_path(&scopes.unit, &scopes.line_unit, path, size);
}

/* Rust's files are not units, and most crates have a lib.rs and several mod.rs. */
static const char *from_crate(const char *path)
{
	const char *tail = NULL;

	if (strcmp(strrchr(path, '.') ?: "", ".rs"))
		return NULL;
	for (const char *at = path; (at = strstr(at, "/src/")); at++)
		tail = at;
	while (tail && tail > path && tail[-1] != '/')
		tail--;
	return tail;
}

static const char *find_tail(struct debuginfo *info, const char *path)
{
	const char *base = basename(path), *tail = base;
	char other[PATH_MAX];
	size_t namesakes = 0;
	Dwarf_Die unit;

	for (Dwarf_CU *cu = NULL;
	     !dwarf_get_units(info->own.dwarf, cu, &cu, NULL, NULL, &unit, NULL);) {
		if (!path_ends_in(dwarf_diename(&unit) ?: "", base) ||
		    unit_path(&unit, &unit, other, sizeof(other)))
			continue;
		namesakes++;
		if (!path_ends_in(other, path))
			tail = MIN(tail, path_distinct_tail(path, other));
	}
	/* A single one is this very file, however its path is spelt. */
	return namesakes > 1 ? tail : base;
}

const char *debuginfo_short_path(struct debuginfo *info, const char *path)
{
	size_t known = info->tails.count, size = strlen(path);
	size_t *start =
		hashset_get(&info->tails, hash_bytes(path, size, 0), NULL, NULL, sizeof(*start));

	if (start && info->tails.count > known)
		*start = (from_crate(path) ?: find_tail(info, path)) - path;
	return start ? path + MIN(*start, size) : basename(path);
}

const char *debuginfo_full_path(struct debuginfo *info, Dwarf_Die *line_unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(line_unit, DW_AT_comp_dir, &attribute));

	if (path[0] != '/' && folder && folder[0] == '/' &&
	    snprintf(info->text, sizeof(info->text), "%s/%s", folder, path) <
		    (int)sizeof(info->text))
		return info->text;
	return path;
}

int debuginfo_line(struct debuginfo *info, uint64_t address, const char **file, unsigned int *line)
{
	const char *name;
	Dwarf_Line *row;
	Dwarf_Die unit;
	int number;

	if (!find_die(info, &info->units, address, &unit) || has_mixed_lines(info, &unit, address))
		return -ENOENT;
	count_parsed(info, &unit);
	row = dwarf_getsrc_die(&unit, address);
	name = dwarf_linesrc(row, NULL, NULL);
	if (!name || !*name || dwarf_lineno(row, &number) || number <= 0)
		return -ENOENT;
	*file = debuginfo_full_path(info, &unit, name);
	*line = number;
	return 0;
}

int debuginfo_member(struct debuginfo *info, uint64_t address, const char **member)
{
	Dwarf_Die variable;
	const struct addr_span *span = find_die(info, &info->variables, address, &variable);

	if (!span ||
	    members_describe(&variable, address - span->start, info->text, sizeof(info->text)))
		return -ENOENT;
	*member = info->text;
	return 0;
}

static const struct addr_span *find_split_variable(struct debuginfo *info, uint64_t user,
						   uint64_t address, Dwarf_Die *die)
{
	struct open_unit *unit =
		find_die(info, &info->units, user, die) ? open_unit(info, die) : NULL;
	const struct addr_span *span;

	if (!unit || !unit->split)
		return NULL;
	if (!unit->variables.built) {
		add_scope(info, &unit->variables, unit->split->bias, &unit->die, 0);
		spans_sort(&unit->variables.spans);
		unit->variables.built = true;
	}
	span = spans_find(&unit->variables.spans, address);
	return span && dwarf_offdie(dwarf_cu_getdwarf(unit->die.cu), span->tag, die) ? span : NULL;
}

int debuginfo_variable(struct debuginfo *info, uint64_t user, uint64_t address, struct type *type,
		       uint64_t *offset)
{
	Dwarf_Die variable;
	const struct addr_span *span = find_split_variable(info, user, address, &variable) ?:
					       find_die(info, &info->variables, address, &variable);

	if (!span || !type_of(&variable, type))
		return -ENOENT;
	*offset = address - span->start;
	return *offset < type_size(type) ? 0 : -ENOENT;
}

static bool starts_before(const void *span, const void *key)
{
	return ((const struct addr_span *)span)->start < *(const uint64_t *)key;
}

int debuginfo_function_named(struct debuginfo *info, const char *name, size_t index, Dwarf_Die *die)
{
	const struct spans *spans = &info->functions.spans;
	uint64_t key = name_key(name);

	if (!info->functions.built)
		build(info, &info->functions);
	index += array_count_before(spans->items, spans->count, sizeof(*spans->items),
				    starts_before, &key);
	if (index >= spans->count || spans->items[index].start != key)
		return -ENOENT;
	return dwarf_offdie(info->own.dwarf, spans->items[index].tag, die) ? 0 : -ENOENT;
}

const struct binary_origin *debuginfo_origin(const struct debuginfo *info)
{
	return info->origin;
}

int debuginfo_new(const struct elffile *file, const struct binary_origin *origin, bool locations,
		  struct debuginfo **out)
{
	unsigned int flags = locations ? DWARFFILE_LOCATIONS : 0;
	struct debuginfo *info = calloc(1, sizeof(*info));
	int ret = info ? dwarffile_load(file, origin, flags, &info->own) : -ENOMEM;
	struct elffile *shared = NULL;

	if (ret) {
		free(info);
		return ret;
	}
	info->origin = origin;
	info->split_files = (struct split_files){ origin, &info->own, flags };
	info->units.add_unit = add_ranges;
	info->variables.add_unit = add_variables;
	info->functions.add_unit = add_functions;
	if (!debugfile_shared(file, origin, &shared) &&
	    !dwarffile_load(shared, origin, flags, &info->shared))
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	elffile_free(shared);
	*out = info;
	return 0;
}

/* A .dwo file is read only when its unit is opened, and may have been deleted since. */
static bool keep_if_dwo(void *item, void *ctx)
{
	struct open_unit *unit = item;

	if (unit->split && unit->split->dwo.elf)
		return true;
	free_unit(unit);
	return false;
}

/* libdw cannot free a single unit. */
bool debuginfo_release_units(struct debuginfo *info, uint64_t most_bytes)
{
	if (!info->parsed_bytes || info->parsed_bytes > most_bytes)
		return false;
	info->parsed_bytes = 0;
	info->split_files.has_no_package = false;
	hashset_clear(&info->parsed, NULL);
	hashset_filter(&info->open_units, keep_if_dwo, NULL);
	if (!dwarffile_reopen(&info->own) && info->shared.dwarf) {
		dwarffile_reopen(&info->shared);
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	}
	return true;
}

void debuginfo_free(struct debuginfo *info)
{
	if (!info)
		return;
	hashset_clear(&info->open_units, free_unit);
	hashset_clear(&info->parsed, NULL);
	hashset_clear(&info->tails, free);
	dwarffile_clear(&info->split_files.package);
	spans_clear(&info->units.spans);
	spans_clear(&info->variables.spans);
	spans_clear(&info->functions.spans);
	dwarffile_clear(&info->own);
	dwarffile_clear(&info->shared);
	free(info);
}
