/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Source lines and variables from DWARF. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/members.h"
#include "symbolize/origin.h"
#include "symbolize/scopes.h"

struct debuginfo;

/*
 * @origin must outlive it; @file need not. With @locations, location lists can be read.
 * 0, -ENOENT or -ENOMEM.
 */
int debuginfo_new(const struct elffile *file, const struct binary_origin *origin, bool locations,
		  struct debuginfo **out);
void debuginfo_free(struct debuginfo *info);

/*
 * Frees the parsed units, unless there are none or their DWARF is over @most_bytes. If it returns
 * true, all DIEs are invalid. The indexes and .dwo files stay, and missing ones are sought again.
 */
bool debuginfo_release_units(struct debuginfo *info, uint64_t most_bytes);

/* 0, or -ENOENT if no unit has @address. */
int debuginfo_scopes(struct debuginfo *info, uint64_t address, struct scopes *scopes);

/* The source file that was compiled to the unit that has @address. 0 or -ENOENT. */
int debuginfo_unit_path(struct debuginfo *info, uint64_t address, char *path, size_t size);

/* @path, from a line table, below the folder of the build. Valid until the next call. */
const char *debuginfo_full_path(struct debuginfo *info, Dwarf_Die *line_unit, const char *path);

/* The base name in @path, with as many folders as tell it from the other compiled files. */
const char *debuginfo_short_path(struct debuginfo *info, const char *path);

/*
 * The type of the global variable at @address, and the offset into it. 0 or -ENOENT. Of split
 * units, only that of the code at @user is searched.
 */
int debuginfo_variable(struct debuginfo *info, uint64_t user, uint64_t address, struct type *type,
		       uint64_t *offset);

/*
 * Definition number @index among the functions whose name alone may not tell them apart: those of
 * C, and the static ones of C++. Split units are not searched. 0 or -ENOENT.
 */
int debuginfo_function_named(struct debuginfo *info, const char *name, size_t index,
			     Dwarf_Die *die);

const struct binary_origin *debuginfo_origin(const struct debuginfo *info);

/* As binary_srcline() and binary_data_member(). */
int debuginfo_line(struct debuginfo *info, uint64_t address, const char **file, unsigned int *line);
int debuginfo_member(struct debuginfo *info, uint64_t address, const char **member);
