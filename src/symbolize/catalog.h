/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The functions, or the variables, of one binary, merged from all the tables that name some. */
#pragma once

#include "symbolize/demangle.h"
#include "symbolize/gotab.h"
#include "symbolize/names.h"
#include "symbolize/symtab.h"

/* All zero is an empty catalog. */
struct catalog {
	struct symtab full, dynamic;
	struct gotab go;
	struct spans spans;
	struct names names;
	struct demangler demangler;
};

/*
 * @debug, which may be NULL, has the .symtab that @file lacks. Both must outlive the catalog.
 * After a failure it still holds the tables that could be loaded.
 */
int catalog_load(struct catalog *catalog, const struct elffile *file, const struct elffile *debug,
		 bool data, const struct binary_origin *origin);
void catalog_clear(struct catalog *catalog);
size_t catalog_memory(const struct catalog *catalog);

/* The printable name of one of catalog->spans, or NULL. Valid until the next call. */
const char *catalog_name(struct catalog *catalog, const struct span *span);

/* The raw name of the indirect function whose resolver is at @address. 0 or -ENOENT. */
int catalog_indirect_name(struct catalog *catalog, uint64_t address, char name[MAX_NAME]);
