// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Never ask libdw for a unit's sub-DIE here: to find it, libdw opens the split DWARF file that
 * the unit names, which may be a FIFO.
 */
#include "symbolize/dwarfquery.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbolize/members.h"

#define MAX_SCOPE_DEPTH 12

/* A linker moves what it discards to address 0, or to 1 where 0 would end a list. */
static void add_die(struct fact_sheet *sheet, Dwarf_Die *die, uint64_t start, uint64_t size)
{
	if (start > 1)
		sheet_add(sheet, (struct fact){ start, size, .number = dwarf_dieoffset(die) });
}

/* From the unit itself, since clang writes no .debug_aranges. */
static void list_ranges(Dwarf_Die *unit, struct fact_sheet *sheet)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		add_die(sheet, unit, start, end - start);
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

static void list_variables(Dwarf_Die *scope, int depth, struct fact_sheet *sheet)
{
	Dwarf_Die die;

	for (int end = depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die); !end;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable)
			add_die(sheet, &die, address_of(&die), 0);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
			 tag == DW_TAG_lexical_block)
			list_variables(&die, depth + 1, sheet);
	}
}

static bool list_all(Dwarf *dwarf, enum dwarf_topic topic, struct fact_sheet *sheet)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Half version;
	uint8_t type;
	Dwarf_Die unit;

	while (!dwarf_get_units(dwarf, cu, &cu, &version, &type, &unit, NULL)) {
		if (type == DW_UT_type)
			continue;
		if (topic == TOPIC_UNITS)
			list_ranges(&unit, sheet);
		else
			list_variables(&unit, 0, sheet);
	}
	return true;
}

static uint32_t add_path(struct fact_sheet *sheet, Dwarf_Die *unit, const char *name)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	char path[PATH_MAX];

	if (!name || name[0] == '/' || !folder || folder[0] != '/' ||
	    snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
		return sheet_add_text(sheet, name);
	return sheet_add_text(sheet, path);
}

static bool list_lines(Dwarf_Die *unit, struct fact_sheet *sheet)
{
	size_t count, file_count, file;
	Dwarf_Lines *lines;
	Dwarf_Files *files;
	uint32_t *paths;

	if (dwarf_getsrclines(unit, &lines, &count) || dwarf_getsrcfiles(unit, &files, &file_count))
		return false;
	paths = calloc(file_count + 1, sizeof(*paths));
	if (!paths)
		return false;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		Dwarf_Addr start, end;
		bool is_end;
		int line;

		if (dwarf_lineaddr(row, &start) ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) || start >= end ||
		    dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineno(row, &line) ||
		    line <= 0 || dwarf_line_file(row, &files, &file) || file >= file_count)
			continue;
		paths[file] = paths[file] ?: add_path(sheet, unit, dwarf_linesrc(row, NULL, NULL));
		sheet_add(sheet, (struct fact){ start, end - start, paths[file], line });
	}
	free(paths);
	return true;
}

void dwarf_query(const void *question, void *sheet)
{
	const struct dwarf_question *asked = question;
	Dwarf *dwarf = dwarf_begin_elf(asked->image->elf, DWARF_C_READ, NULL);
	bool *complete = &((struct fact_sheet *)sheet)->complete;
	Dwarf_Die die;

	if (!dwarf)
		return;
	if (asked->shared_image->elf)
		dwarf_setalt(dwarf, dwarf_begin_elf(asked->shared_image->elf, DWARF_C_READ, NULL));
	if (asked->topic == TOPIC_UNITS || asked->topic == TOPIC_VARIABLES)
		*complete = list_all(dwarf, asked->topic, sheet);
	else if (dwarf_offdie(dwarf, asked->die, &die))
		*complete = asked->topic == TOPIC_LINES ? list_lines(&die, sheet) :
							  members_list(&die, sheet);
}
