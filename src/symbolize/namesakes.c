// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A symbol table lists each object file's local symbols after an STT_FILE entry with the name of
 * its source. That has no folder, so DWARF is consulted where the name is not enough.
 */
#include "symbolize/namesakes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbolize/demangle.h"
#include "util/hashset.h"
#include "util/sort.h"
#include "util/text.h"

#define MAX_SYMBOLS (1U << 21)
#define MAX_COMPARED 64 /* functions of one name */
#define HASHED_BYTES 1024

struct namesake {
	uint64_t address;
	bool is_static;
	char file[MAX_MANGLED]; /* empty if it is not known */
};

static bool is_static(const Elf64_Sym *entry)
{
	return ELF64_ST_BIND(entry->st_info) == STB_LOCAL &&
	       ELF64_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
}

/* A static C++ function is shown without its parameters, so they are left out here too. */
static uint64_t hash_name(const char *name, size_t size)
{
	static const char *const prefixes[] = { "_ZL", "_ZN12_GLOBAL__N_1" };
	char copy[HASHED_BYTES + 1] = "", *rest;

	size = strnlen(name, MIN(size, HASHED_BYTES));
	memcpy(copy, name, size);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if (strncmp(copy, prefixes[i], length) || strchr(copy, '.'))
			continue;
		length = strtoul(copy + length, &rest, 10);
		if (length < strlen(rest) && (i ? rest[length] == 'E' : rest[length] != 'I'))
			size = rest + length - copy;
	}
	return hash_bytes(copy, size, 0);
}

/* Each pair gets the place of a function's name; and the index of its file, above its own. */
static size_t list_functions(const struct symtab *table, size_t total, struct sort_pair *pairs)
{
	struct elf_window window;
	uint64_t file = 0;
	size_t count = 0;
	Elf64_Sym entry;

	window_init(&window, table->file, table->entries);
	for (size_t i = 0; i < total && !symtab_entry(&window, i, &entry); i++) {
		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			file = i;
		else if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF &&
			 entry.st_name < table->strings.size)
			pairs[count++] = (struct sort_pair){ entry.st_name, file << 32 | i };
	}
	return count;
}

/* Reads the names once, in the order of the file, and keeps the hashes that repeat. */
static void build_index(struct namesakes *namesakes, const struct symtab *table)
{
	size_t total = symtab_count(table), count;
	struct sort_pair *pairs;
	struct elf_window window;

	namesakes->indexed = true;
	if (total > MAX_SYMBOLS || !origin_reserve(namesakes->origin, total * sizeof(*pairs)) ||
	    !(pairs = calloc(total + 1, sizeof(*pairs))))
		return;
	count = list_functions(table, total, pairs);
	sort_pairs(pairs, count);
	window_init(&window, table->file, table->strings);
	for (size_t i = 0; i < count; i++) {
		size_t size = MIN(HASHED_BYTES, table->strings.size - pairs[i].key);
		const uint8_t *name = window_at(&window, pairs[i].key, size);

		pairs[i].key = name ? hash_name((const char *)name, size) : i;
	}
	sort_pairs(pairs, count);
	for (size_t i = 0, kept = 0; i < count; i++, namesakes->count = kept)
		if (pairs[i].key == pairs[i + 1].key ||
		    (kept && pairs[i].key == pairs[kept - 1].key))
			pairs[kept++] = pairs[i];
	namesakes->shared = reallocarray(pairs, namesakes->count + 1, sizeof(*pairs)) ?: pairs;
}

static void read_namesake(const struct symtab *table, const struct sort_pair *pair,
			  struct namesake *out)
{
	Elf64_Sym entry = { 0 };

	symtab_read(table, (uint32_t)pair->value, &entry, out->file);
	out->address = entry.st_value;
	out->is_static = is_static(&entry);
	if (!out->is_static || symtab_read(table, pair->value >> 32, &entry, out->file))
		out->file[0] = '\0';
}

static void add_suffix(const struct namesakes *namesakes, const struct symtab *table,
		       const struct sort_pair *first, const struct sort_pair *own, char *end,
		       size_t room)
{
	const struct sort_pair *last =
		MIN(namesakes->shared + namesakes->count, first + MAX_COMPARED);
	char path[PATH_MAX] = "", other_path[PATH_MAX];
	bool has_same_file = false, has_other = false, by_path = true;
	const char *tail = NULL, *needed;
	struct namesake self, other;

	read_namesake(table, own, &self);
	for (const struct sort_pair *pair = first; pair < last && pair->key == own->key; pair++) {
		read_namesake(table, pair, &other);
		has_other |= other.address != self.address;
		if (other.address == self.address || !other.is_static ||
		    strcmp(other.file, self.file))
			continue;
		has_same_file = true;
		by_path = by_path && !namesakes->source(namesakes->ctx, self.address, path) &&
			  !namesakes->source(namesakes->ctx, other.address, other_path) &&
			  strcmp(path, other_path) &&
			  (needed = path_distinct_tail(path, other_path));
		if (by_path && (!tail || needed < tail))
			tail = needed;
	}
	if (has_same_file && by_path)
		snprintf(end, room, "@%s", tail);
	else if (has_same_file)
		snprintf(end, room, "@%.*s#%td", NAME_MAX, self.file, own - first + 1);
	else if (has_other && self.file[0])
		snprintf(end, room, "@%.*s", NAME_MAX, self.file);
}

/* Rust names hold their module, so those that are equal are copies of one function. */
static bool is_rust(const char *name)
{
	const char *hash = strstr(name, "17h");

	return !strncmp(name, "_R", 2) || (hash && strspn(hash + 3, "0123456789abcdef") == 16);
}

static int compare_hash(const void *key, const void *item)
{
	uint64_t hash = *(const uint64_t *)key, other = ((const struct sort_pair *)item)->key;

	return COMPARE(hash, other);
}

void namesakes_qualify(struct namesakes *namesakes, const struct symtab *table, uint32_t index,
		       char *name, size_t size)
{
	const struct sort_pair *first;
	char raw[MAX_MANGLED];
	Elf64_Sym entry;
	uint64_t hash;

	if (!namesakes->origin || symtab_read(table, index, &entry, raw) || !is_static(&entry) ||
	    is_rust(raw))
		return;
	if (!namesakes->indexed)
		build_index(namesakes, table);
	hash = hash_name(raw, sizeof(raw));
	first = namesakes->count ? bsearch(&hash, namesakes->shared, namesakes->count,
					   sizeof(*first), compare_hash) :
				   NULL;
	if (!first)
		return;
	while (first > namesakes->shared && first[-1].key == hash)
		first--;
	for (const struct sort_pair *own = first;
	     own < namesakes->shared + namesakes->count && own->key == hash; own++)
		if ((uint32_t)own->value == index)
			add_suffix(namesakes, table, first, own, name + strlen(name),
				   size - strlen(name));
}

void namesakes_clear(struct namesakes *namesakes)
{
	free(namesakes->shared);
	*namesakes = (struct namesakes){ 0 };
}
