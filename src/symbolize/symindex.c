// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/symindex.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* A tag is an index into one of these, plus the table's number times MAX_SPANS. */
enum symbol_table { TABLE_FULL, TABLE_DYNAMIC, TABLE_GO };

/* Linkers that fold identical functions give one address thousands of names. */
#define MAX_ALIASES 32

struct symbol_alias {
	Elf64_Sym entry;
	char name[MAX_NAME];
};

int symindex_load(struct symindex *symbols, const struct elffile *file, const struct elffile *debug,
		  bool data, const struct binary_origin *origin)
{
	struct spans *spans = &symbols->spans;
	int full = 0, go = 0, dynamic = 0;

	symbols->origin = origin;
	if (!symtab_find(debug ?: file, SHT_SYMTAB, &symbols->full))
		full = symtab_collect(&symbols->full, data, TABLE_FULL * MAX_SPANS, origin, spans);
	if (!data && !spans->count && !gotab_find(file, &symbols->go))
		go = gotab_collect(&symbols->go, TABLE_GO * MAX_SPANS, origin, spans);
	/* MiniDebugInfo, and strip with a list of symbols to keep, leave out what .dynsym has. */
	if (!symtab_find(file, SHT_DYNSYM, &symbols->dynamic))
		dynamic = symtab_collect(&symbols->dynamic, data, TABLE_DYNAMIC * MAX_SPANS, origin,
					 spans);
	spans_sort(spans);
	return go == -ENOMEM ? go : full ?: dynamic;
}

void symindex_clear(struct symindex *symbols)
{
	spans_clear(&symbols->spans);
	symtab_release(&symbols->full);
	symtab_release(&symbols->dynamic);
	namesakes_clear(&symbols->namesakes);
	free(symbols->name);
	*symbols = (struct symindex){ .demangler = symbols->demangler };
}

static int read_alias(struct symindex *symbols, const struct addr_span *span,
		      struct symbol_alias *alias)
{
	uint32_t table = span->tag / MAX_SPANS, index = span->tag % MAX_SPANS;
	struct symtab *symtab = table == TABLE_FULL ? &symbols->full : &symbols->dynamic;
	char raw[MAX_MANGLED];

	if (table == TABLE_GO) {
		alias->entry = (Elf64_Sym){ .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) };
		return gotab_name(&symbols->go, index, alias->name, sizeof(alias->name));
	}
	symtab_use(symtab, symbols->origin);
	if (symtab_read(symtab, index, &alias->entry, raw))
		return -ENOENT;
	if (demangle(&symbols->demangler, raw, alias->name) == raw)
		snprintf(alias->name, sizeof(alias->name), "%.*s", MAX_NAME - 1, raw);
	return 0;
}

/* perf's preferences, the strongest in the highest bits. */
static uint64_t merit(const struct symbol_alias *alias)
{
	uint64_t typed = ELF64_ST_TYPE(alias->entry.st_info) != STT_NOTYPE;
	uint64_t strong = ELF64_ST_BIND(alias->entry.st_info) != STB_WEAK;
	uint64_t global = ELF64_ST_BIND(alias->entry.st_info) == STB_GLOBAL;
	uint64_t plain = MAX_NAME - strspn(alias->name, "_");

	return typed << 34 | strong << 33 | global << 32 | plain << 16 | strlen(alias->name);
}

/* A stub is called by the public name, however the file ranks that itself. */
static uint64_t merit_as_callee(const struct symbol_alias *alias)
{
	if (ELF64_ST_TYPE(alias->entry.st_info) != STT_GNU_IFUNC)
		return 0;
	return (MAX_NAME - strspn(alias->name, "_")) << 40 | merit(alias);
}

/* The spans that start where @span does, at most MAX_ALIASES: from the result up to @end. */
static const struct addr_span *find_aliases(const struct symindex *symbols,
					    const struct addr_span *span,
					    const struct addr_span **end)
{
	const struct addr_span *first = span, *limit = symbols->spans.items + symbols->spans.count;

	while (first > symbols->spans.items && first[-1].start == span->start &&
	       span - first < MAX_ALIASES - 1)
		first--;
	*end = span + 1;
	while (*end < limit && (*end)->start == span->start && *end - first < MAX_ALIASES)
		(*end)++;
	return first;
}

/* Chooses among the spans with the bounds of @span. A rating of 0 rules a name out. Returns the tag
 * of the best, or -ENOENT. */
static int choose_alias(struct symindex *symbols, const struct addr_span *span,
			uint64_t (*rate)(const struct symbol_alias *alias), char name[MAX_NAME])
{
	const struct addr_span *end, *first = find_aliases(symbols, span, &end);
	uint64_t best = 0;
	int tag = -ENOENT;
	struct symbol_alias alias;

	for (const struct addr_span *other = first; other < end; other++) {
		if (other->open != span->open || other->packed_size != span->packed_size ||
		    read_alias(symbols, other, &alias) || !alias.name[0] || rate(&alias) <= best)
			continue;
		best = rate(&alias);
		tag = other->tag;
		memcpy(name, alias.name, strlen(alias.name) + 1);
	}
	return tag;
}

const char *symindex_name(struct symindex *symbols, const struct addr_span *span)
{
	char name[MAX_NAME], escaped[MAX_NAME];
	int tag;

	if (span == symbols->named)
		return symbols->name;
	tag = choose_alias(symbols, span, merit, name);
	if (tag < 0)
		return NULL;
	if (tag / MAX_SPANS == TABLE_FULL)
		namesakes_qualify(&symbols->namesakes, &symbols->full, tag, name, sizeof(name));
	free(symbols->name);
	symbols->name = strdup(text_chars(text_escape(name, TEXT_NAME, escaped, sizeof(escaped))));
	symbols->named = symbols->name ? span : NULL;
	return symbols->name;
}

int symindex_indirect_name(struct symindex *symbols, uint64_t address, char name[MAX_NAME])
{
	const struct addr_span *span = spans_find(&symbols->spans, address);

	if (!span || span->start != address)
		return -ENOENT;
	return choose_alias(symbols, span, merit_as_callee, name) < 0 ? -ENOENT : 0;
}

/* GNU ld cannot fold, so several names of a C function are then aliases, as the C library has. */
static bool linker_can_fold(const struct elffile *file)
{
	struct region region = section_region(elffile_section(file, ".comment"));
	char comment[4096];
	size_t size = MIN(region.size, sizeof(comment));

	return elffile_section(file, ".note.gnu.gold-version") ||
	       (!elffile_peek(file, region.offset, comment, size) &&
		(memmem(comment, size, "LLD ", 4) || memmem(comment, size, "mold ", 5)));
}

/* One function may also be f.localalias or f@VERSION, and a constructor both C1 and C2. */
static bool are_one_function(struct demangler *demangler, const char *a, const char *b)
{
	char first[MAX_NAME], second[MAX_NAME];
	size_t length = strcspn(a, ".@"), same = 0;

	if (length != strcspn(b, ".@"))
		return false;
	while (same < length && a[same] == b[same])
		same++;
	/* Equal names are those of static functions in two files. */
	if (same == length)
		return strcmp(a, b);
	return same && strchr("CD", a[same - 1]) && strchr("012", a[same]) &&
	       !strncmp(a + same + 1, b + same + 1, length - same - 1) &&
	       !strcmp(demangle(demangler, a, first), demangle(demangler, b, second));
}

bool symindex_is_folded(struct symindex *symbols, const struct addr_span *span)
{
	const struct addr_span *end, *first = find_aliases(symbols, span, &end);
	char own[MAX_MANGLED] = "", name[MAX_MANGLED];
	Elf64_Sym entry;

	for (const struct addr_span *other = first; other < end; other++) {
		if (other->open || other->tag / MAX_SPANS != TABLE_FULL ||
		    symtab_read(&symbols->full, other->tag % MAX_SPANS, &entry, name))
			continue;
		if (!own[0])
			memcpy(own, name, strlen(name) + 1);
		else if (!are_one_function(&symbols->demangler, own, name))
			/* The compilers of C++ and Rust also fold by themselves. */
			return !strncmp(own, "_Z", 2) || !strncmp(own, "_R", 2) ||
			       linker_can_fold(symbols->full.file);
	}
	return false;
}
