/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hands libdw only the sections that we use, decompressed. Left to itself it would load every
 * debug section whatever its size, and open paths that the file names.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/elffile.h"
#include "symbolize/origin.h"

#define DWARF_SECTIONS 10

struct dwarffile {
	Elf *elf;
	Dwarf *dwarf;
	void *decompressed[DWARF_SECTIONS]; /* by us, not by libelf */
	uint64_t size;
};

/* 0, -ENOENT or -ENOMEM. @out is all zero before, and again after a failure. */
int dwarffile_load(const struct elffile *file, const struct binary_origin *origin,
		   struct dwarffile *out);
void dwarffile_clear(struct dwarffile *file);
