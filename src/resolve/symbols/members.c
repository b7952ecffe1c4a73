// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/symbols/members.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

/* Types may refer to themselves, or have members without end. */
#define MAX_DEPTH 32
#define MAX_DIMENSIONS 8
#define MAX_MEMBERS 4096

struct path {
	char *text;
	size_t used, size;
};

struct array {
	Dwarf_Die element;
	uint64_t counts[MAX_DIMENSIONS]; /* 0 where it is not stated */
	size_t dimensions;
};

static void append(struct path *path, const char *prefix, const char *text)
{
	size_t room = path->size - path->used;
	int wanted = snprintf(path->text + path->used, room, "%s%.*s", prefix, (int)room, text);

	path->used += MIN((size_t)wanted, room - 1);
}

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

static bool get_array(Dwarf_Die *type, struct array *array)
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
	struct array array;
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

static bool enter_element(struct array *array, Dwarf_Die *type, uint64_t *offset, struct path *path)
{
	for (size_t i = 0; i < array->dimensions; i++) {
		uint64_t stride = size_of(array->element);
		char index[24];

		for (size_t inner = i + 1; inner < array->dimensions; inner++)
			stride *= array->counts[inner];
		if (!stride)
			return false;
		snprintf(index, sizeof(index), "%lu]", *offset / stride);
		append(path, "[", index);
		*offset %= stride;
	}
	*type = array->element;
	return true;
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

static bool enter_member(Dwarf_Die *type, uint64_t *offset, struct path *path)
{
	Dwarf_Die member, member_type;
	uint64_t start, size, inner = 0;
	const char *name = NULL;
	bool found = false;
	int left = MAX_MEMBERS;

	for (int end = dwarf_child(type, &member); !end && left--;
	     end = dwarf_siblingof(&member, &member)) {
		if (!get_place(&member, &member_type, &start, &size) || *offset - start >= size)
			continue;
		found = true;
		inner = *offset - start;
		*type = member_type;
		name = dwarf_diename(&member);
		/* A member may lie in the padding of a base class, or on top of an empty one. */
		if (dwarf_tag(&member) == DW_TAG_member)
			break;
	}
	/* What std::atomic and std::array call their insides says nothing to their user. */
	if (name && strncmp(name, "_M_", 3))
		append(path, ".", name);
	*offset = inner;
	return found;
}

int members_describe(Dwarf_Die *variable, uint64_t offset, char *buf, size_t size)
{
	const char *name = dwarf_diename(variable);
	struct path path = { buf, 0, size };
	struct array array;
	Dwarf_Die type;

	if (!name || !get_type(variable, &type) || offset >= size_of(type))
		return -ENOENT;
	append(&path, "", name);
	for (int depth = 0; depth < MAX_DEPTH; depth++)
		if (get_array(&type, &array) ? !enter_element(&array, &type, &offset, &path) :
					       !enter_member(&type, &offset, &path))
			break;
	return 0;
}
