/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the dynamic linker will store at an address. */
#pragma once

#include "symbolize/elffile.h"

struct relocation {
	uint64_t symbol; /* an index into .dynsym, or 0, and then: */
	uint64_t target; /* an address in this file */
};

/* Both return 0 or -ENOENT. */
int relocation_at(const struct elffile *file, uint64_t address, struct relocation *relocation);
int relocation_of_plt(const struct elffile *file, uint64_t index, struct relocation *relocation);

/* The pointer at @address, whether the linker wrote it there or only in a relocation; else 0. */
uint64_t relocated_pointer(const struct elffile *file, uint64_t address);
