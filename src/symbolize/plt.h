/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stubs through which a file calls other files. They have no symbols, so we name them. */
#pragma once

#include "arch/code.h"
#include "symbolize/symbol.h"
#include "symbolize/symindex.h"

#define PLT_SECTIONS 4

struct plt {
	const struct elffile *file;
	struct code_source code;
	struct region sections[PLT_SECTIONS];
	char *name; /* the last that was asked for */
};

void plt_init(struct plt *plt, const struct elffile *file, struct code_source code);
void plt_release(struct plt *plt);

/* The section of stubs that has @address, or NULL. */
const struct region *plt_section(const struct plt *plt, uint64_t address);

/* Both return 0 or -ENOENT. The symbol is named like memcpy@plt, until the next call. */
int plt_find(const struct plt *plt, uint64_t address, struct plt_stub *stub);
int plt_symbol(struct plt *plt, struct symindex *functions, uint64_t address,
	       struct symbol *symbol);
