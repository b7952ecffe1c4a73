// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/position.h"

#include <dwarf.h>
#include <string.h>

#define MAX_VISITS 16384 /* of members, for one position: a damaged type may contain itself */

/* The members of one type that hold a byte. */
struct cover {
	uint64_t offset;
	unsigned int *visits, depth;
	struct type_member found[4], last;
	unsigned int count;
	bool has_variants;
};

/* What became of the variable part of an address. */
struct index_use {
	uint64_t element_size; /* of the innermost array that it steps through, or 0 */
	bool is_shifted;       /* the offset lay beyond the first step */
};

static void find_cover(struct type *type, struct cover *cover);

/* A base class may be empty, or lend its padding, and a variant of an enum need not fill it. */
static bool holds_data(const struct cover *outer, struct type_member *member)
{
	struct cover cover = { outer->offset - member->start, outer->visits, outer->depth + 1 };

	if (!type_is_record(&member->type))
		return true;
	if (cover.depth < MAX_LEVELS)
		find_cover(&member->type, &cover);
	return cover.count || cover.has_variants;
}

static void add_members(Dwarf_Die *parent, struct cover *cover, unsigned int nesting)
{
	struct type_member member;
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end && ++*cover->visits < MAX_VISITS;
	     end = dwarf_siblingof(&die, &die)) {
		/* A Rust enum has a part with its tag and variants, and a member in each variant.
		 */
		if (nesting < 2 &&
		    dwarf_tag(&die) == (nesting ? DW_TAG_variant : DW_TAG_variant_part)) {
			cover->has_variants = true;
			add_members(&die, cover, nesting + 1);
		} else if (nesting != 1 && member_get(&die, &member)) {
			cover->last = member;
			if (cover->offset - member.start < member.size &&
			    cover->count < ARRAY_SIZE(cover->found) && holds_data(cover, &member))
				cover->found[cover->count++] = member;
		}
	}
}

/* An array of no length, or in older code of length one, goes on past the end of its struct. */
static bool is_open_ended(struct type_member *last)
{
	struct type element;

	return last->type.die.addr && type_element(&last->type, &element) &&
	       last->size <= type_size(&element);
}

static void find_cover(struct type *type, struct cover *cover)
{
	add_members(&type->die, cover, 0);
	if (!cover->count && cover->offset >= cover->last.start && is_open_ended(&cover->last))
		cover->found[cover->count++] = cover->last;
}

/* Whether the type is an instance of the template @prefix; then its first argument. */
static bool get_argument(struct type type, const char *prefix, struct type *argument)
{
	const char *name = dwarf_diename(&type.die);
	Dwarf_Die die;

	if (!name || strncmp(name, prefix, strlen(prefix)))
		return false;
	for (int end = dwarf_child(&type.die, &die); !end; end = dwarf_siblingof(&die, &die))
		if (dwarf_tag(&die) == DW_TAG_template_type_parameter)
			return type_of(&die, argument);
	return false;
}

/* Moves @place into the first of a row of objects of @size bytes. */
static void drop_index(struct place *place, uint64_t size)
{
	place->offset = (place->offset % (int64_t)size + (int64_t)size) % (int64_t)size;
	place->stride = place->stride % size ? place->stride : 0;
}

/*
 * Beyond the end of a struct may lie the next of an array, but as well the rest of a derived class
 * or a payload. Only steps of its own size show that it is an array.
 */
static bool enter_row(struct type *type, struct place *place, unsigned int *visits)
{
	struct cover cover = { place->offset, visits };
	uint64_t size = type_size(type);
	bool is_record = type_is_record(type);
	bool is_inside = place->offset >= 0 && (uint64_t)place->offset < size;

	if (is_record && (place->stride || (place->offset >= 0 && !is_inside))) {
		find_cover(type, &cover);
		if (place->offset >= 0 && cover.count && cover.offset >= cover.last.start &&
		    is_open_ended(&cover.last))
			return true;
		/* Such structs form no array, so a member has the index, as in items[i - 1]. */
		place->alone |= !cover.last.size && is_open_ended(&cover.last);
	}
	if (!size || place->alone || (is_record && (!place->stride || place->stride % size)))
		return is_inside;
	drop_index(place, size);
	return true;
}

/* The arrays within @type whose elements have at least @least bytes and divide @stride. */
static unsigned int count_arrays(struct type type, uint64_t stride, uint64_t least,
				 unsigned int depth, unsigned int *visits)
{
	unsigned int count = 0;
	struct type_member member;
	struct type element;
	Dwarf_Die die;

	if (depth == MAX_LEVELS || ++*visits >= MAX_VISITS)
		return 0;
	if (type_element(&type, &element))
		return type_size(&element) >= least && stride % type_size(&element) == 0 ?
			       1 :
			       count_arrays(element, stride, least, depth + 1, visits);
	if (!type_is_record(&type))
		return 0;
	for (int end = dwarf_child(&type.die, &die); !end && ++*visits < MAX_VISITS;
	     end = dwarf_siblingof(&die, &die))
		if (member_get(&die, &member))
			count += count_arrays(member.type, stride, least, depth + 1, visits);
	return count;
}

/*
 * A compiler folds the constant of second[i - 3] into the offset, which then lies in whatever is
 * before second[]. So an offset past an array's first step names that array only if the index fits
 * no other. Even at the first step, an array with larger elements that fit is as likely.
 */
static bool may_index_another(struct type type, struct place place, struct index_use use,
			      unsigned int *visits)
{
	if (!use.element_size)
		return false;
	if (use.is_shifted && place.has_rival)
		return true;
	return count_arrays(type, place.stride, use.element_size + !use.is_shifted, 0, visits) >
	       use.is_shifted;
}

static void note_index(struct index_use *use, const struct type_level *array,
		       const struct place *place)
{
	uint64_t size = type_size(&array->type), step = type_size(&array[1].type);

	use->element_size = step;
	use->is_shifted |= (uint64_t)place->offset >= MAX(step, place->stride) ||
			   (size > step && size <= place->stride);
}

/* Fills in the level after @level. Returns 1 if there is one, 0 if not, and -1 in a hole. */
static int descend(struct type_position *position, struct type_level *level, struct place *place,
		   struct index_use *use, unsigned int *visits)
{
	struct cover cover = { place->offset, visits };
	struct type_level *next = level + 1;

	*next = (struct type_level){ 0 };
	if (type_element(&level->type, &next->type)) {
		if (!type_size(&next->type))
			return -1;
		if (place->stride)
			note_index(use, level, place);
		drop_index(place, type_size(&next->type));
		return 1;
	}
	if (!type_is_record(&level->type))
		return 0;
	/* The nodes of libstdc++'s containers declare their element as so many bytes. */
	next->is_payload = get_argument(level->type, "__aligned_membuf<", &next->type) ||
			   get_argument(level->type, "__aligned_buffer<", &next->type);
	if (next->is_payload)
		return 1;
	find_cover(&level->type, &cover);
	for (unsigned int i = 0; cover.count > 1 && i < cover.count; i++)
		position->rivals[i] = cover.found[i].name ?: "...";
	if (cover.count != 1)
		return cover.count || cover.has_variants ? 0 : -1;
	level->member = cover.found->name;
	level->offset = cover.found->start;
	place->offset -= cover.found->start;
	next->type = cover.found->type;
	return 1;
}

bool position_find(struct type type, struct place place, struct type_position *position)
{
	struct type_level *level = position->levels;
	const struct place start = place;
	struct index_use use = { 0 };
	unsigned int visits = 0;
	int ret;

	memset(position->rivals, 0, sizeof(position->rivals));
	*level = (struct type_level){ type };
	if (!enter_row(&type, &place, &visits))
		return false;
	while ((ret = descend(position, level, &place, &use, &visits)) > 0)
		if (++level == position->levels + MAX_LEVELS - 1)
			return false;
	position->depth = level - position->levels + 1;
	for (level->offset = place.offset; level > position->levels; level--)
		level[-1].offset += level->offset;
	return !ret && !place.stride && !may_index_another(type, start, use, &visits) &&
	       visits < MAX_VISITS;
}

bool position_includes(const struct type_position *outer, const struct type_position *inner)
{
	for (const struct type_level *level = outer->levels; level < outer->levels + outer->depth;
	     level++)
		if (level->offset == inner->levels->offset &&
		    type_equal(&level->type, &inner->levels->type))
			return true;
	return false;
}

bool position_pointee(const struct type_position *position, struct type *pointee)
{
	const struct type_level *last = &position->levels[position->depth - 1];

	if (last->offset || !type_pointee(&last->type, pointee))
		return false;
	/* Rust's Vec declares its elements as bytes. */
	for (const struct type_level *level = position->levels; level < last; level++)
		if (get_argument(level->type, "RawVec<", pointee))
			break;
	return true;
}
