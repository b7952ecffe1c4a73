// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/type_names.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TYPE_NAME 512
#define MAX_NESTING 16
#define MAX_LAYOUT_VISITS 65536

static const char *const libraries[] = { "std::", "__gnu_cxx::", "core::", "alloc::",
					 "hashbrown::" };

static const char *own_name(struct type type)
{
	return dwarf_diename(&type.die);
}

/* Children lie between their parent and its next sibling, so one descent finds the way. */
static size_t spell_scopes(Dwarf_Die *die, char name[MAX_TYPE_NAME])
{
	Dwarf_Die scope, next;
	size_t used = 0;

	if (!dwarf_diecu(die, &scope, NULL, NULL) || dwarf_srclang(&scope) == DW_LANG_C89 ||
	    dwarf_srclang(&scope) == DW_LANG_C99 || dwarf_srclang(&scope) == DW_LANG_C11)
		return 0;
	for (int depth = 0; depth < MAX_NESTING && !dwarf_child(&scope, &scope); depth++) {
		const char *part;

		while (!dwarf_siblingof(&scope, &next) && next.addr <= die->addr)
			scope = next;
		if (scope.addr == die->addr)
			break;
		part = dwarf_diename(&scope);
		if (part && dwarf_tag(&scope) != DW_TAG_subprogram)
			used += snprintf(name + used, MAX_TYPE_NAME - used, "%s::", part);
		used = MIN(used, MAX_TYPE_NAME - 1);
	}
	return used;
}

static const char *qualified_name(struct type_names *names, struct type type)
{
	const char *own = dwarf_diename(&type.die);
	Dwarf_Attribute attribute;
	Dwarf_Die declared = type.die;
	char *name;
	size_t used;

	if (!own)
		return type.alias ?: "(anonymous)";
	if (dwarf_tag(&type.die) == DW_TAG_base_type)
		return own;
	name = hashset_get(&names->known, hash_number((uintptr_t)type.die.addr), NULL, NULL,
			   MAX_TYPE_NAME);
	if (!name || *name)
		return name ?: own;
	if (dwarf_attr(&type.die, DW_AT_specification, &attribute) &&
	    !dwarf_formref_die(&attribute, &declared))
		return own;
	used = spell_scopes(&declared, name);
	snprintf(name + used, MAX_TYPE_NAME - used, "%s", own);
	return name;
}

static bool is_library(struct type_names *names, struct type type)
{
	const char *name = qualified_name(names, type);

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (!strncmp(name, libraries[i], strlen(libraries[i])))
			return true;
	return false;
}

static const char *keyword_of(struct type type)
{
	switch (dwarf_diename(&type.die) || !type.alias ? dwarf_tag(&type.die) : 0) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_class_type:
		return "class ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static void spell(struct type_names *names, struct type type, int depth, struct buffer *out)
{
	int tag = dwarf_tag(&type.die);
	bool is_pointer = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
			  tag == DW_TAG_rvalue_reference_type;
	struct type inner;

	if (tag == DW_TAG_subroutine_type) {
		buffer_add_string(out, "function");
	} else if (depth == MAX_NESTING || dwarf_diename(&type.die) ||
		   (!is_pointer && tag != DW_TAG_array_type)) {
		buffer_add_string(out, keyword_of(type));
		buffer_add_string(out, qualified_name(names, type));
	} else if (!type_of(&type.die, &inner)) {
		buffer_add_string(out, "void *");
	} else {
		spell(names, inner, depth + 1, out);
		if (is_pointer && out->size && out->bytes[out->size - 1] != '*')
			buffer_add_string(out, " ");
		buffer_add_string(out, !is_pointer ? "[]" : tag == DW_TAG_pointer_type ? "*" : "&");
	}
}

void type_names_type(struct type_names *names, struct type type, struct buffer *out)
{
	spell(names, type, 0, out);
}

const struct type_level *type_names_subject(struct type_names *names,
					    const struct type_position *position)
{
	const struct type_level *level = position->levels, *end = level + position->depth, *subject;
	struct type element;

	while (level + 1 < end && type_element(&level->type, &element))
		level++;
	for (subject = level; level < end; level++) {
		bool is_record = type_is_record(&level->type);

		if (is_record && !is_library(names, level->type) && own_name(level->type))
			return level;
		if (is_record && level == subject && !is_library(names, level->type))
			break;
		if (level->is_payload)
			subject = level;
	}
	return subject;
}

void type_names_field(struct type_names *names, const struct type_position *position,
		      struct buffer *out)
{
	const struct type_level *level = type_names_subject(names, position);
	bool named = false, hidden = false;

	if (type_is_record(&level->type))
		buffer_add_string(out, qualified_name(names, level->type));
	else
		spell(names, level->type, 0, out);
	for (; level < position->levels + position->depth; level++) {
		/* What a string or an atomic calls its insides says nothing to its user. */
		if (type_is_record(&level->type) && (level->member || position->rivals[0]))
			hidden = named && (is_library(names, level->type) ||
					   (hidden && !own_name(level->type)));
		if (!level->member || hidden)
			continue;
		buffer_add_string(out, ".");
		buffer_add_string(out, level->member);
		named = true;
	}
	for (size_t i = 0; !hidden && i < ARRAY_SIZE(position->rivals) && position->rivals[i];
	     i++) {
		buffer_add_string(out, i ? "|" : ".");
		buffer_add_string(out, i + 1 < ARRAY_SIZE(position->rivals) ? position->rivals[i] :
									      "...");
	}
}

struct layout_walk {
	struct type_names *names;
	struct buffer *out, text;
	unsigned int visits;
};

static void add_members(struct layout_walk *walk, struct type type, uint64_t start,
			const char *prefix, int depth)
{
	struct type_member member;
	Dwarf_Die die;

	for (int end = depth > MAX_NESTING || dwarf_child(&type.die, &die);
	     !end && ++walk->visits < MAX_LAYOUT_VISITS &&
	     walk->out->size <= MAX_LAYOUT_MEMBERS * sizeof(struct layout_member);
	     end = dwarf_siblingof(&die, &die)) {
		struct layout_member line = { 0 };

		/* A Rust enum has a part with its tag and its variants, which overlap as in a
		 * union. */
		if (dwarf_tag(&die) == DW_TAG_variant_part || dwarf_tag(&die) == DW_TAG_variant)
			add_members(walk, (struct type){ die }, start, prefix, depth + 1);
		if (!member_get(&die, &member))
			continue;
		if (dwarf_tag(&type.die) == DW_TAG_variant_part)
			member.name = "(tag)";
		snprintf(line.name, sizeof(line.name), "%s%s%s", prefix,
			 *prefix && member.name ? "." : "", member.name ?: "");
		if (type_is_record(&member.type) &&
		    (!member.name || dwarf_tag(&type.die) == DW_TAG_variant ||
		     (type_has_members(member.type) && !is_library(walk->names, member.type)))) {
			add_members(walk, member.type, start + member.start, line.name, depth + 1);
			continue;
		}
		buffer_clear(&walk->text);
		spell(walk->names, member.type, 0, &walk->text);
		snprintf(line.type, sizeof(line.type), "%s", walk->text.bytes ?: "");
		line.offset = start + member.start;
		line.size = member.size;
		buffer_add(walk->out, &line, sizeof(line));
	}
}

void type_names_layout(struct type_names *names, struct type type, struct buffer *out)
{
	struct layout_walk walk = { names, out };

	add_members(&walk, type, 0, "", 0);
	out->failed |= walk.text.failed;
	buffer_release(&walk.text);
}

void type_names_release(struct type_names *names)
{
	hashset_clear(&names->known, free);
}
