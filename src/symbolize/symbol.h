/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The answer of every symbol table. */
#pragma once

#include "util/base.h"

struct symbol {
	/* Demangled and escaped. Valid until the next call to the table that gave it. */
	const char *name;
	const char *module; /* kernel symbols: the module, or "bpf"; NULL for the kernel itself */
	uint64_t start, end;
	bool solid; /* known to have no other symbol within it */
};
