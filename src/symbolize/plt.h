/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The stubs through which x86 code calls other objects. They have no symbols, and linkers lay
 * them out differently, so each is recognised by its instructions.
 */
#pragma once

#include "symbolize/relocations.h"

struct plt {
	const struct elffile *file;
	struct region regions[4];
	size_t count;
};

struct plt_stub {
	uint64_t start, end;
	uint64_t slot;	   /* the address that it jumps through, or 0, and then: */
	uint64_t position; /* of the relocation that it hands to the dynamic linker */
};

void plt_init(struct plt *plt, const struct elffile *file);

/* Both return 0 or -ENOENT. */
int plt_find(const struct plt *plt, uint64_t address, struct plt_stub *stub);
int plt_callee(const struct plt *plt, const struct plt_stub *stub, struct relocation *callee);
