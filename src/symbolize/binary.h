/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One ELF file and its debug files. The file is untrusted and may shrink at any time, so it is
 * read, never mapped. Tables load on first use. Addresses are the file's own virtual addresses.
 */
#pragma once

#include "symbolize/origin.h"
#include "symbolize/symbol.h"
#include "unwind_table.h"

struct binary;
struct debuginfo;

/* Reads only the headers. Takes over @fd, also on failure. -ENOEXEC if it is no ELF file. */
int binary_new(int fd, const struct binary_origin *origin, struct binary **out);
void binary_free(struct binary *binary);

/* Returns the size of the build id, 0 if there is none. */
size_t binary_build_id(const struct binary *binary, const uint8_t **id);
unsigned int binary_machine(const struct binary *binary); /* EM_X86_64 and so on */

/* Seeks its separate debug file now. True if it may need others later: split DWARF, or dwz's. */
bool binary_seek_debug_files(struct binary *binary);

/*
 * Its DWARF, or NULL. The first call with @locations, which adds the location lists, loads it anew
 * and so ends the life of what earlier calls returned.
 */
struct debuginfo *binary_debuginfo(struct binary *binary, bool locations);

/* As debuginfo_release_units(). False if no DWARF is loaded. */
bool binary_release_units(struct binary *binary, uint64_t most_bytes);

/* The rest return 0 or -ENOENT. */

/* Translates a file offset in an executable, or else any loaded, segment. */
int binary_address(const struct binary *binary, uint64_t offset, bool executable,
		   uint64_t *address);
/* The addresses that the loaded segments span, .bss included. */
int binary_extent(const struct binary *binary, uint64_t *start, uint64_t *end);

/* Whether the page at @address belongs to a segment that the program may write to. */
bool binary_is_writable(const struct binary *binary, uint64_t address);

/* For an address without a symbol: the function of .eh_frame around it, with an empty name. */
int binary_nameless(struct binary *binary, uint64_t address, struct symbol *symbol);
int binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);
int binary_data_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);

/* The function around @address, from a symbol or else from .eh_frame. */
int binary_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end);

/* Whether several functions were merged into the code at @address. DWARF describes just one. */
bool binary_is_folded(struct binary *binary, uint64_t address);

/* From DWARF. Raw text, valid until the next call. A member reads like stats.slot[2].hits */
int binary_srcline(struct binary *binary, uint64_t address, const char **file, unsigned int *line);
int binary_app_line(struct binary *binary, uint64_t address, const char **file, unsigned int *line);
int binary_data_member(struct binary *binary, uint64_t address, const char **member);

/*
 * As inlines_names(). Unless @needed, DWARF is loaded only into spare memory. Two errors hold for
 * every address: -E2BIG if there is too little of that, and -ENODATA if there is no DWARF.
 */
int binary_inlined(struct binary *binary, uint64_t address, bool needed, char *buf, size_t size);
/* Likewise, as inlines_key(). */
int binary_inlined_key(struct binary *binary, uint64_t address, char *buf, size_t size);

/*
 * -ESTALE if one of its files has been rewritten in place. Names and code are read without that
 * check, which costs as much as a read, so call this before you pass them on.
 */
int binary_check(const struct binary *binary);

/* Returns the bytes read, or -errno. */
ssize_t binary_read(struct binary *binary, uint64_t address, void *buf, size_t size);

/* Returns how many @rows the unwind table of the page at @start has, or -ENOMEM. */
int binary_unwind_rows(struct binary *binary, uint64_t start,
		       struct unwind_row rows[MAX_PAGE_ROWS]);
