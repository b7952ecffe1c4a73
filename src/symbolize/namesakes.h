/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells apart the static functions that share a name within one binary. */
#pragma once

#include <limits.h>

#include "symbolize/symtab.h"

/* All zero, it adds no suffixes. */
struct namesakes {
	const struct binary_origin *origin;
	/* The source file that the code at @address was compiled from. 0 or -ENOENT. */
	int (*source)(void *ctx, uint64_t address, char path[PATH_MAX]);
	void *ctx;
	bool indexed;
	struct sort_pair *shared; /* the functions whose names occur twice or more */
	size_t count;
};

/* Appends a suffix such as @util.c to @name, if function @index of @table needs one. */
void namesakes_qualify(struct namesakes *namesakes, const struct symtab *table, uint32_t index,
		       char *name, size_t size);
void namesakes_clear(struct namesakes *namesakes);
