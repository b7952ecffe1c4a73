/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The half of a unit that -gsplit-dwarf leaves in a .dwo file, or in a .dwp package of them. */
#pragma once

#include "symbolize/dwarffile.h"

/* What the split units of one binary share. Clear .package after the last of them is freed. */
struct split_files {
	const struct binary_origin *origin;
	const struct dwarffile *skeletons;
	unsigned int flags; /* enum dwarffile_flag */
	bool has_no_package;
	struct dwarffile package;
};

struct split_unit {
	Dwarf_Die die;
	uint64_t bias; /* to be added to each of its addresses */
	struct dwarffile dwo, view;
	struct view_image *image;
	uint8_t *addresses;
};

/* Whether the file seems to have skeletons, going by its section headers alone. */
bool split_units_likely(const struct elffile *file);

/* The name of the .dwo file that has the other half of @skeleton, or NULL for a whole unit. */
const char *split_unit_name(Dwarf_Die *skeleton);

/* 0, -ENOMEM, or -ENOENT if @skeleton is a whole unit or its other half is not found. */
int split_unit_new(struct split_files *files, Dwarf_Die *skeleton, struct split_unit **out);
void split_unit_free(struct split_unit *unit);
