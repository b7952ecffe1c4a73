/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An ELF symbol table. It mostly stays in its file, with only addresses and indexes in memory. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/spans.h"

struct symtab {
	const struct elffile *file;
	struct region entries, strings;
	char *copy; /* of the entries and then the strings, or NULL */
	uint64_t uses;
};

/* Finds SHT_SYMTAB or SHT_DYNSYM, the latter also without section headers. 0 or -ENOENT. */
int symtab_find(const struct elffile *file, unsigned int type, struct symtab *table);

/* Adds the functions, or the variables, each tagged @first_tag plus its index. */
int symtab_collect(const struct symtab *table, bool data, uint32_t first_tag,
		   const struct binary_origin *origin, struct spans *spans);

/* Counts a use of one name. Once the uses have cost as much as a copy would, makes that copy. */
void symtab_use(struct symtab *table, const struct binary_origin *origin);
void symtab_release(struct symtab *table);

uint64_t symtab_count(const struct symtab *table);

/* Reads one symbol through a window on a table's entries. */
int symtab_entry(struct elf_window *window, uint64_t index, Elf64_Sym *entry);

/* Reads one symbol, and its name into a buffer of MAX_MANGLED bytes. */
int symtab_read(const struct symtab *table, uint64_t index, Elf64_Sym *entry, char *name);
