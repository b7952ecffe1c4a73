// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * dwarf_getscopes() walks the whole unit for each address, and leaves an inlined call for the place
 * where its function was defined.
 */
#include "symbolize/scopes.h"

#include <dwarf.h>

#define MAX_NESTING 32
#define MAX_VISITS (1 << 22) /* DIEs and ranges in one unit */

struct function_walk {
	const struct binary_origin *origin;
	struct spans *functions;
	size_t visits;
};

static int add_function(struct function_walk *walk, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	int ret = 0;

	for (ptrdiff_t at = 0; !ret && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		ret = ++walk->visits > MAX_VISITS ? -E2BIG :
						    spans_make_room(walk->functions, walk->origin);
		ret = ret   ?:
			      spans_add(walk->functions, start, end - start, dwarf_dieoffset(die),
					false);
	}
	return ret;
}

/* A lambda's code is described inside its class, which is inside the function that has it. */
static int add_functions(struct function_walk *walk, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;
	int ret = 0;

	for (int end = depth > MAX_NESTING || dwarf_child(scope, &die); !end && !ret;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (++walk->visits > MAX_VISITS)
			return -E2BIG;
		if (tag == DW_TAG_subprogram)
			ret = add_function(walk, &die);
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
		    tag == DW_TAG_enumeration_type)
			ret = ret ?: add_functions(walk, &die, depth + 1);
	}
	return ret;
}

int scopes_index(Dwarf_Die *unit, const struct binary_origin *origin, struct spans *functions)
{
	int ret = add_functions(&(struct function_walk){ origin, functions }, unit, 0);

	spans_sort(functions);
	return ret;
}

static bool find_child(Dwarf_Die *scope, uint64_t address, Dwarf_Die *child)
{
	for (int end = dwarf_child(scope, child); !end; end = dwarf_siblingof(child, child)) {
		int tag = dwarf_tag(child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(child, address) > 0)
			return true;
	}
	return false;
}

void scopes_find(struct scopes *scopes, const struct spans *functions, uint64_t address)
{
	const struct addr_span *span = spans_find(functions, address);
	Dwarf_Die *dies = scopes->dies;

	scopes->count = span && dwarf_offdie(dwarf_cu_getdwarf(scopes->unit.cu), span->tag, dies);
	while (scopes->count && scopes->count < MAX_SCOPES &&
	       find_child(&dies[scopes->count - 1], address, &dies[scopes->count]))
		scopes->count++;
}
