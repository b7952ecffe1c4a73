/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The functions, or the variables, of one binary, merged from all the tables that name some. */
#pragma once

#include "symbolize/demangle.h"
#include "symbolize/gotab.h"
#include "symbolize/namesakes.h"

/* All zero is an empty index. */
struct symindex {
	const struct binary_origin *origin;
	struct symtab full, dynamic;
	struct gotab go;
	struct spans spans;
	const struct addr_span *named; /* the last that was asked for */
	char *name;
	struct namesakes namesakes;
	struct demangler demangler;
};

/*
 * @debug, which may be NULL, has the .symtab that @file lacks. Both must outlive the index,
 * and so must @origin.
 * After a failure it still holds the tables that could be loaded.
 */
int symindex_load(struct symindex *symbols, const struct elffile *file, const struct elffile *debug,
		  bool data, const struct binary_origin *origin);
void symindex_clear(struct symindex *symbols);

/* The printable name of one of symbols->spans, or NULL. Valid until the next call. */
const char *symindex_name(struct symindex *symbols, const struct addr_span *span);

/* The raw name of the indirect function whose resolver is at @address. 0 or -ENOENT. */
int symindex_indirect_name(struct symindex *symbols, uint64_t address, char name[MAX_NAME]);

/* Whether the names at @span belong to different functions that have the same code. */
bool symindex_is_folded(struct symindex *symbols, const struct addr_span *span);
