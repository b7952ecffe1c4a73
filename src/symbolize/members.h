/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* DWARF types and their members. */
#pragma once

#include <elfutils/libdw.h>

#include "util/base.h"

/* Without typedefs and qualifiers, and from its type unit if it has one. */
struct type {
	Dwarf_Die die;
	const char *alias; /* the innermost typedef, or NULL */
};

/* A data member or a base class. */
struct type_member {
	struct type type;
	const char *name; /* or NULL */
	uint64_t start, size;
};

/* The type of a variable, a member or a function's result. False for void. */
bool type_of(Dwarf_Die *die, struct type *type);
uint64_t type_size(const struct type *type);  /* 0 if unknown */
bool type_is_record(const struct type *type); /* a struct, class or union */
bool type_has_members(struct type type);

/* Each unit has its own copy of a type. */
bool type_equal(const struct type *a, const struct type *b);

/* False unless it is an array, a pointer to something of known size, or a member with a place. */
bool type_element(const struct type *array, struct type *element);
bool type_pointee(const struct type *pointer, struct type *pointee);
bool member_get(Dwarf_Die *die, struct type_member *member);

/* Spells a position as C would: stats.slot[2].hits. -ENOENT if it is outside the variable. */
int members_describe(Dwarf_Die *variable, uint64_t offset, char *buf, size_t size);
