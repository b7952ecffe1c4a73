/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Types and members as a programmer knows them. */
#pragma once

#include "model/layout.h"
#include "symbolize/position.h"
#include "util/buffer.h"
#include "util/hashset.h"

/* Remembers qualified names, since each costs a search of its unit. All zero is empty. */
struct type_names {
	struct hashset known;
};

/* The level of @position that is reported: past arrays, and past the library's wrappers. */
const struct type_level *type_names_subject(struct type_names *names,
					    const struct type_position *position);

/* These add raw text to @out: `struct order`, and `order.price` for the subject of @position. */
void type_names_type(struct type_names *names, struct type type, struct buffer *out);
void type_names_field(struct type_names *names, const struct type_position *position,
		      struct buffer *out);

/* Adds a struct layout_member for each member, those of bases and inner structs included. */
void type_names_layout(struct type_names *names, struct type type, struct buffer *out);

void type_names_release(struct type_names *names);
