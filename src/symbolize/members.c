// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/members.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#define MAX_DEPTH 32 /* a damaged type may contain itself */
#define MAX_DIMENSIONS 8
#define DIMENSION UINT64_MAX /* in place of a start */

struct array_type {
	Dwarf_Die element;
	uint64_t counts[MAX_DIMENSIONS]; /* 0 where it is not stated */
	size_t dimensions;
};

static bool get_number(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

/* Without typedefs and qualifiers, and from its type unit if it has one. */
static bool get_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type))
		return false;
	return !dwarf_attr(type, DW_AT_signature, &attribute) ||
	       dwarf_formref_die(&attribute, type);
}

static bool get_array(Dwarf_Die *type, struct array_type *array)
{
	Dwarf_Die range;

	array->dimensions = 0;
	if (dwarf_tag(type) != DW_TAG_array_type || dwarf_child(type, &range))
		return false;
	do {
		Dwarf_Word count = 0, lower = 0;

		get_number(&range, DW_AT_lower_bound, &lower);
		if (!get_number(&range, DW_AT_count, &count) &&
		    get_number(&range, DW_AT_upper_bound, &count))
			count += 1 - lower;
		array->counts[array->dimensions++] = count;
	} while (array->dimensions < MAX_DIMENSIONS && !dwarf_siblingof(&range, &range));
	return get_type(type, &array->element);
}

/* 0 if unknown. dwarf_aggregate_size() fails in units without a language, as dwz makes them. */
static uint64_t size_of(Dwarf_Die type)
{
	uint8_t pointer_size;
	uint64_t count = 1;
	struct array_type array;
	Dwarf_Word size;
	Dwarf_Die unit;

	for (int depth = 0; depth < MAX_DIMENSIONS; depth++, type = array.element) {
		if (get_number(&type, DW_AT_byte_size, &size))
			return count * size;
		if (dwarf_tag(&type) == DW_TAG_pointer_type ||
		    dwarf_tag(&type) == DW_TAG_reference_type)
			return dwarf_diecu(&type, &unit, &pointer_size, NULL) ?
				       count * pointer_size :
				       0;
		if (!get_array(&type, &array))
			break;
		for (size_t i = 0; i < array.dimensions; i++)
			count *= array.counts[i];
	}
	return 0;
}

/* The bytes that a member or base class takes in its struct. */
static bool get_place(Dwarf_Die *member, Dwarf_Die *type, uint64_t *start, uint64_t *size)
{
	Dwarf_Word first_bit, bits;

	if ((dwarf_tag(member) != DW_TAG_member && dwarf_tag(member) != DW_TAG_inheritance) ||
	    dwarf_hasattr(member, DW_AT_declaration) || !get_type(member, type))
		return false;
	*start = 0;
	*size = size_of(*type);
	if (!get_number(member, DW_AT_bit_size, &bits))
		return get_number(member, DW_AT_data_member_location, start) ||
		       !dwarf_hasattr(member, DW_AT_data_member_location);
	if (!get_number(member, DW_AT_data_bit_offset, &first_bit)) {
		/* Before DWARF 5, bits were counted down from the top of the field's word. */
		get_number(member, DW_AT_data_member_location, start);
		get_number(member, DW_AT_byte_size, size);
		if (!get_number(member, DW_AT_bit_offset, &first_bit))
			return false;
		first_bit = 8 * (*start + *size) - first_bit - bits;
	}
	*start = first_bit / 8;
	*size = (first_bit % 8 + bits + 7) / 8;
	return true;
}

static bool list_inside(Dwarf_Die *type, int depth, struct fact_sheet *sheet);

/* Adds @fact, and below it what is inside @type. */
static bool list_node(struct fact fact, Dwarf_Die *type, int depth, struct fact_sheet *sheet)
{
	struct fact *node = sheet_add(sheet, fact);

	if (!node || (depth < MAX_DEPTH && !list_inside(type, depth + 1, sheet)))
		return false;
	node->number = sheet->items + sheet->count - node - 1;
	return true;
}

static bool list_dimensions(struct array_type *array, int depth, struct fact_sheet *sheet)
{
	size_t first = sheet->count;

	for (size_t i = 0; i < array->dimensions; i++) {
		uint64_t stride = size_of(array->element);

		for (size_t inner = i + 1; inner < array->dimensions; inner++)
			stride *= array->counts[inner];
		if (!sheet_add(sheet, (struct fact){ DIMENSION, stride }))
			return false;
	}
	if (depth < MAX_DEPTH && !list_inside(&array->element, depth + 1, sheet))
		return false;
	for (size_t i = first; i < first + array->dimensions; i++)
		sheet->items[i].number = sheet->count - i - 1;
	return true;
}

static bool list_inside(Dwarf_Die *type, int depth, struct fact_sheet *sheet)
{
	Dwarf_Die member, member_type;
	struct array_type array;
	struct fact fact = { 0 };

	if (get_array(type, &array))
		return list_dimensions(&array, depth, sheet);
	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
		const char *name = dwarf_diename(&member);

		if (!get_place(&member, &member_type, &fact.start, &fact.size))
			continue;
		/* What std::atomic and std::array call their insides says nothing to their user. */
		fact.text = name && strncmp(name, "_M_", 3) ? sheet_add_text(sheet, name) : 0;
		if (!list_node(fact, &member_type, depth, sheet))
			return false;
	}
	return true;
}

bool members_list(Dwarf_Die *variable, struct fact_sheet *sheet)
{
	struct fact fact = { .text = sheet_add_text(sheet, dwarf_diename(variable)) };
	Dwarf_Die type;

	if (!fact.text || !get_type(variable, &type))
		return false;
	fact.size = size_of(type);
	return list_node(fact, &type, 0, sheet);
}

/* The index of the node below @parent that holds @offset, or 0. */
static size_t find_child(const struct facts *layout, size_t parent, uint64_t offset)
{
	size_t end = MIN(layout->count, parent + 1 + layout->items[parent].number), found = 0;

	for (size_t i = parent + 1; i < end; i += 1 + (size_t)layout->items[i].number) {
		const struct fact *node = &layout->items[i];

		if (node->start == DIMENSION)
			return node->size ? i : 0;
		if (offset - node->start >= node->size)
			continue;
		if (node->text)
			return i;
		/* A named member may lie in the padding of a base class, or on an empty one. */
		if (node->number)
			found = i;
	}
	return found;
}

int members_describe(const struct facts *layout, uint64_t offset, char *buf, size_t size)
{
	size_t used;

	if (!layout->count || offset >= layout->items[0].size)
		return -ENOENT;
	used = snprintf(buf, size, "%s", fact_text(layout, layout->items));
	for (size_t i = 0; used < size && (i = find_child(layout, i, offset));) {
		const struct fact *node = &layout->items[i];

		if (node->start == DIMENSION) {
			used += snprintf(buf + used, size - used, "[%lu]", offset / node->size);
			offset %= node->size;
			continue;
		}
		if (node->text)
			used += snprintf(buf + used, size - used, ".%s", fact_text(layout, node));
		offset -= node->start;
	}
	return 0;
}
