/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A private ELF image of only those DWARF sections that we use, decompressed. Given the file
 * itself, libdw would load every section whatever its size, and open paths that the file names.
 */
#pragma once

#include <libelf.h>

#include "symbolize/binary.h"
#include "symbolize/elffile.h"

struct dwarf_image {
	Elf *elf;
	uint8_t *bytes;
	size_t size;
};

bool dwarf_image_possible(const struct elffile *file);

/* 0, -ENOENT or -ENOMEM. Clear the image in either case. */
int dwarf_image_load(struct dwarf_image *image, const struct elffile *file,
		     const struct binary_origin *origin);
void dwarf_image_clear(struct dwarf_image *image);
