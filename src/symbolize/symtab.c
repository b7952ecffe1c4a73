// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/symtab.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/demangle.h"

/* The two system calls for one name take about as long as copying this much. */
#define BYTES_PER_USE 4096

static size_t entry_size(const struct elffile *file)
{
	return file->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static Elf64_Sym decode(const struct elffile *file, const uint8_t *bytes)
{
	Elf64_Sym wide;
	Elf32_Sym s;

	if (file->wide) {
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	}
	memcpy(&s, bytes, sizeof(s));
	return (Elf64_Sym){ s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size };
}

/* DT_GNU_HASH states no count: the last symbol ends the chain that starts last. */
static uint64_t count_by_gnu_hash(const struct elffile *file, struct region hash)
{
	uint64_t buckets, first, buckets_at, last = 0;
	struct elf_window window;
	const uint8_t *word;

	window_init(&window, file, hash);
	word = window_at(&window, 0, 16);
	if (!word || load_number(word, 4) > MAX_SPANS)
		return 0;
	buckets = load_number(word, 4);
	first = load_number(word + 4, 4);
	buckets_at = 16 + load_number(word + 8, 4) * elffile_word_size(file);
	for (uint64_t i = 0; i < buckets && (word = window_at(&window, buckets_at + 4 * i, 4)); i++)
		last = MAX(last, load_number(word, 4));
	if (last < first)
		return first;
	for (; last < MAX_SPANS; last++) {
		word = window_at(&window, buckets_at + 4 * (buckets + last - first), 4);
		if (!word || (*word & 1))
			break;
	}
	return last + 1;
}

static struct region dynamic_region(const struct elffile *file, uint64_t tag)
{
	uint64_t address = elffile_dynamic(file, tag);

	return address ? elffile_region_at(file, address) : (struct region){ 0 };
}

static int find_by_dynamic_segment(const struct elffile *file, struct symtab *table)
{
	struct region entries = dynamic_region(file, DT_SYMTAB),
		      hash = dynamic_region(file, DT_HASH);
	uint32_t count;

	if (!hash.size || elffile_read(file, hash.offset + 4, &count, sizeof(count)))
		count = count_by_gnu_hash(file, dynamic_region(file, DT_GNU_HASH));
	entries.size = MIN(entries.size, count * entry_size(file));
	if (!entries.size)
		return -ENOENT;
	*table = (struct symtab){ file, entries, dynamic_region(file, DT_STRTAB) };
	return 0;
}

int symtab_find(const struct elffile *file, unsigned int type, struct symtab *table)
{
	const Elf64_Shdr *section = elffile_section_of_type(file, type);

	if (!section || section->sh_link >= file->section_count ||
	    file->sections[section->sh_link].sh_type != SHT_STRTAB)
		return type == SHT_DYNSYM ? find_by_dynamic_segment(file, table) : -ENOENT;
	*table = (struct symtab){ file, section_region(section),
				  section_region(&file->sections[section->sh_link]) };
	return 0;
}

/* The bytes from a symbol to the end of its section, if that holds code. */
static uint64_t code_after(const struct elffile *file, const Elf64_Sym *entry)
{
	const Elf64_Shdr *section;
	uint64_t skipped;

	if (entry->st_shndx >= file->section_count)
		return 0;
	section = &file->sections[entry->st_shndx];
	skipped = entry->st_value - section->sh_addr;
	if (!(section->sh_flags & SHF_EXECINSTR) || skipped >= section->sh_size)
		return 0;
	return section->sh_size - skipped;
}

/* How far a symbol can reach; 0 if it is not of the wanted kind. */
static uint64_t reach(const struct elffile *file, const Elf64_Sym *entry, bool data)
{
	if (!entry->st_name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
		return 0;
	switch (ELF64_ST_TYPE(entry->st_info)) {
	case STT_OBJECT:
		return data ? entry->st_size : 0;
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return data ? 0 : entry->st_size ?: code_after(file, entry);
	case STT_NOTYPE: /* assembly often states neither type nor size */
		/* Hidden labels are the toolchain's marks, such as annobin's. */
		if (!entry->st_size && ELF64_ST_VISIBILITY(entry->st_other) == STV_HIDDEN)
			return 0;
		if (!code_after(file, entry))
			return data ? entry->st_size : 0;
		return data ? 0 : entry->st_size ?: code_after(file, entry);
	default:
		return 0;
	}
}

uint64_t symtab_count(const struct symtab *table)
{
	return table->entries.size / entry_size(table->file);
}

int symtab_entry(struct elf_window *window, uint64_t index, Elf64_Sym *entry)
{
	size_t size = entry_size(window->file);
	const uint8_t *bytes = window_at(window, index * size, size);

	if (!bytes)
		return -EIO;
	*entry = decode(window->file, bytes);
	return 0;
}

/* Arm's tools mark each run of code or data with a label such as $x, $d.7 or $t. */
static bool is_mapping_symbol(const struct symtab *table, const Elf64_Sym *entry)
{
	char first;

	if ((table->file->machine != EM_AARCH64 && table->file->machine != EM_ARM) ||
	    entry->st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) || entry->st_size)
		return false;
	return !elffile_peek(table->file, table->strings.offset + entry->st_name, &first, 1) &&
	       first == '$';
}

int symtab_collect(const struct symtab *table, bool data, uint32_t first_tag,
		   const struct binary_origin *origin, struct spans *spans)
{
	uint64_t count = symtab_count(table);
	int ret = spans_reserve(spans, count, origin);
	struct elf_window window;

	window_init(&window, table->file, table->entries);
	for (uint64_t i = 0; !ret && i < count; i++) {
		Elf64_Sym entry;

		if (symtab_entry(&window, i, &entry))
			return -EIO;
		if (is_mapping_symbol(table, &entry))
			continue;
		/* The lowest bit of an Arm function's value only marks Thumb code. */
		if (table->file->machine == EM_ARM && !data)
			entry.st_value &= ~1ULL;
		ret = spans_add(spans, entry.st_value, reach(table->file, &entry, data),
				first_tag + i, !entry.st_size);
	}
	return ret;
}

void symtab_use(struct symtab *table, const struct binary_origin *origin)
{
	uint64_t first = table->entries.size, size = first + table->strings.size;

	if (table->uses++ != size / BYTES_PER_USE || !origin->may_copy || size < first ||
	    !origin->may_copy(origin->ctx, size))
		return;
	table->copy = calloc(size + 1, 1);
	if (table->copy &&
	    (elffile_peek(table->file, table->entries.offset, table->copy, first) ||
	     elffile_peek(table->file, table->strings.offset, table->copy + first, size - first)))
		symtab_release(table);
}

void symtab_release(struct symtab *table)
{
	free(table->copy);
	table->copy = NULL;
}

static int read_copy(const struct symtab *table, uint64_t index, Elf64_Sym *entry, char *name)
{
	const char *strings = table->copy + table->entries.size;

	*entry =
		decode(table->file, (const uint8_t *)table->copy + index * entry_size(table->file));
	if (entry->st_name >= table->strings.size)
		return -ENOENT;
	*(char *)mempcpy(name, strings + entry->st_name,
			 strnlen(strings + entry->st_name, MAX_MANGLED - 1)) = '\0';
	return 0;
}

int symtab_read(const struct symtab *table, uint64_t index, Elf64_Sym *entry, char *name)
{
	uint8_t bytes[sizeof(Elf64_Sym)];
	size_t size;

	if (!table->file || index >= symtab_count(table))
		return -ENOENT;
	if (table->copy)
		return read_copy(table, index, entry, name);
	size = entry_size(table->file);
	if (elffile_peek(table->file, table->entries.offset + index * size, bytes, size))
		return -ENOENT;
	*entry = decode(table->file, bytes);
	return elffile_string(table->file, table->strings, entry->st_name, name, MAX_MANGLED);
}
