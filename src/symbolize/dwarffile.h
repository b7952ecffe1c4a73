/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hands libdw only the sections that we use, decompressed. Left to itself it would load every
 * debug section whatever its size, and open paths that the file names.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/elffile.h"
#include "symbolize/origin.h"

enum dwarf_section {
	DWARF_INFO,
	DWARF_TYPES,
	DWARF_ABBREV,
	DWARF_LINE,
	DWARF_LINE_STR,
	DWARF_STR,
	DWARF_STR_OFFSETS,
	DWARF_ADDR,
	DWARF_RANGES,
	DWARF_RNGLISTS,
	DWARF_LOC,
	DWARF_LOCLISTS,
	DWARF_CU_INDEX,
	DWARF_SECTIONS
};

enum dwarffile_flag {
	DWARFFILE_LOCATIONS = BIT(0), /* also the location lists, which are large */
	DWARFFILE_SPLIT = BIT(1),     /* the sections of a .dwo or .dwp file; .dwarf stays NULL */
};

extern const char *const dwarf_section_names[DWARF_SECTIONS]; /* what follows .debug_ */

struct dwarffile {
	Elf *elf;
	Dwarf *dwarf;
	Elf_Data *sections[DWARF_SECTIONS]; /* or NULL */
	void *decompressed[DWARF_SECTIONS]; /* by us, not by libelf */
	uint64_t size;
};

/* 0, -ENOENT or -ENOMEM. @out is all zero before, and again after a failure. */
int dwarffile_load(const struct elffile *file, const struct binary_origin *origin,
		   unsigned int flags, struct dwarffile *out);

/* Frees what libdw has parsed, and keeps the sections. If that succeeds, all DIEs are invalid. */
int dwarffile_reopen(struct dwarffile *file);
void dwarffile_clear(struct dwarffile *file);

/* About the bytes that loading @file without flags would take. */
uint64_t dwarffile_estimate(const struct elffile *file);
