// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/members.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#define MAX_DEPTH 32 /* a damaged type may contain itself */
#define MAX_DIMENSIONS 8
#define MAX_TYPE_BYTES (1ULL << 42)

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

bool type_of(Dwarf_Die *die, struct type *type)
{
	Dwarf_Attribute attribute;
	struct type found = { *die };

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		if (!dwarf_formref_die(dwarf_attr_integrate(&found.die, DW_AT_type, &attribute),
				       &found.die) ||
		    (dwarf_attr(&found.die, DW_AT_signature, &attribute) &&
		     !dwarf_formref_die(&attribute, &found.die)))
			break;
		switch (dwarf_tag(&found.die)) {
		case DW_TAG_typedef:
			found.alias = dwarf_diename(&found.die);
			break;
		case DW_TAG_atomic_type:
		case DW_TAG_const_type:
		case DW_TAG_immutable_type:
		case DW_TAG_restrict_type:
		case DW_TAG_volatile_type:
			break;
		default:
			*type = found;
			return true;
		}
	}
	return false;
}

static bool get_type(Dwarf_Die *die, Dwarf_Die *type)
{
	struct type found;

	if (!type_of(die, &found))
		return false;
	*type = found.die;
	return true;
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

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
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
		if (is_pointer(&type))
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

uint64_t type_size(const struct type *type)
{
	uint64_t size = size_of(type->die);

	return size < MAX_TYPE_BYTES ? size : 0;
}

bool type_is_record(const struct type *type)
{
	Dwarf_Die die = type->die;
	int tag = dwarf_tag(&die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_element(const struct type *array, struct type *element)
{
	Dwarf_Die die = array->die;

	return dwarf_tag(&die) == DW_TAG_array_type && type_of(&die, element);
}

bool type_pointee(const struct type *pointer, struct type *pointee)
{
	Dwarf_Die die = pointer->die;

	return is_pointer(&die) && type_of(&die, pointee) && type_size(pointee);
}

bool type_equal(const struct type *a, const struct type *b)
{
	Dwarf_Die left = a->die, right = b->die;
	const char *name, *other;

	if (left.addr == right.addr)
		return true;
	name = dwarf_diename(&left) ?: a->alias;
	other = dwarf_diename(&right) ?: b->alias;
	return left.cu != right.cu && name && other && !strcmp(name, other) &&
	       size_of(left) == size_of(right);
}

bool member_get(Dwarf_Die *die, struct type_member *member)
{
	if (!get_place(die, &member->type.die, &member->start, &member->size))
		return false;
	member->name = dwarf_diename(die);
	return member->start < MAX_TYPE_BYTES && member->size < MAX_TYPE_BYTES &&
	       type_of(die, &member->type);
}

bool type_has_members(struct type type)
{
	struct type_member member;
	Dwarf_Die die;

	for (int end = dwarf_child(&type.die, &die); !end; end = dwarf_siblingof(&die, &die))
		if (member_get(&die, &member))
			return true;
	return false;
}

/* Moves @type and @offset into the member that is there. Its name, maybe empty; NULL if none. */
static const char *enter_member(Dwarf_Die *type, uint64_t *offset)
{
	const uint64_t wanted = *offset;
	Dwarf_Die member, member_type;
	const char *found = NULL;
	uint64_t start, size;

	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
		const char *name;

		if (!get_place(&member, &member_type, &start, &size) || wanted - start >= size)
			continue;
		name = dwarf_diename(&member);
		/* What std::atomic and std::array call their insides says nothing to their user. */
		if (!name || !strncmp(name, "_M_", 3))
			name = "";
		if (!*name && dwarf_tag(&member_type) != DW_TAG_array_type &&
		    !type_has_members((struct type){ member_type }))
			continue;
		*type = member_type;
		*offset = wanted - start;
		found = name;
		/* A named member may yet lie in the padding of a base class. */
		if (*name)
			break;
	}
	return found;
}

int members_describe(Dwarf_Die *variable, uint64_t offset, char *buf, size_t size)
{
	const char *name = dwarf_diename(variable);
	struct array_type array;
	Dwarf_Die type;
	size_t used;

	if (!name || !*name || !get_type(variable, &type) || offset >= size_of(type))
		return -ENOENT;
	used = snprintf(buf, size, "%s", name);
	for (int depth = 0; depth < MAX_DEPTH && used < size; depth++) {
		if (!get_array(&type, &array)) {
			name = enter_member(&type, &offset);
			if (!name)
				break;
			used += snprintf(buf + used, size - used, "%s%s", *name ? "." : "", name);
			continue;
		}
		type = array.element;
		for (size_t i = 0; i < array.dimensions && used < size; i++) {
			uint64_t stride = size_of(type);

			for (size_t inner = i + 1; inner < array.dimensions; inner++)
				stride *= array.counts[inner];
			if (!stride)
				return 0;
			used += snprintf(buf + used, size - used, "[%lu]", offset / stride);
			offset %= stride;
		}
	}
	return 0;
}
