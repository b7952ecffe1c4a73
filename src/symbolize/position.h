/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What lies at an offset into a DWARF type. */
#pragma once

#include "symbolize/members.h"

#define MAX_LEVELS 24

/* An address: @offset bytes into an object, plus any multiple of @stride. */
struct place {
	int64_t offset;
	uint64_t stride;
	bool alone;	/* the object is a variable, and so not one of several in a row */
	bool has_rival; /* an index could belong to a neighbouring variable instead */
};

/* The way from a type down to the smallest part that certainly holds a byte. */
struct type_position {
	struct type_level {
		struct type type;
		uint64_t offset;    /* into .type, with every array index set to 0 */
		const char *member; /* that leads to the next level; NULL if it has no name */
		bool is_payload;    /* .type is what a container keeps in raw storage */
	} levels[MAX_LEVELS];
	unsigned int depth;
	const char
		*rivals[4]; /* the members of the last level that share the byte, if several do */
};

/* False if the place is outside the type, in a hole, or could be in one of several members. */
bool position_find(struct type type, struct place place, struct type_position *position);

/* Whether @inner is the last part of the way that @outer takes. */
bool position_includes(const struct type_position *outer, const struct type_position *inner);

/* What the word at @position points to. False if it is no pointer, or says nothing of that. */
bool position_pointee(const struct type_position *position, struct type *pointee);
