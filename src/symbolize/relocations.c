// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/relocations.h"

#define MAX_TABLE_BYTES (32 << 20)

struct relocation_table {
	struct region entries;
	size_t entry_size;
	bool rel; /* addends are kept at the relocated address, not in the table */
};

static struct relocation_table find_table(const struct elffile *file, bool of_plt)
{
	static const char *const sections[2][2] = { { ".rela.dyn", ".rela.plt" },
						    { ".rel.dyn", ".rel.plt" } };
	bool rel = elffile_section_of_type(file, SHT_REL) || elffile_dynamic(file, DT_REL);
	uint64_t address = elffile_dynamic(file, of_plt ? DT_JMPREL : rel ? DT_REL : DT_RELA);
	uint64_t size = elffile_dynamic(file, of_plt ? DT_PLTRELSZ : rel ? DT_RELSZ : DT_RELASZ);
	struct region entries = elffile_region_at(file, address);

	entries.size = MIN(entries.size, size);
	/* A static program has no dynamic segment, but relocates its indirect functions. */
	if (!address)
		entries = section_region(elffile_section(file, sections[rel][of_plt]));
	entries.size = MIN(entries.size, MAX_TABLE_BYTES);
	return (struct relocation_table){ entries, (rel ? 2 : 3) * elffile_word_size(file), rel };
}

static uint64_t stored_pointer(const struct elffile *file, uint64_t address)
{
	struct region place = elffile_region_at(file, address);
	uint64_t pointer = 0;

	if (!place.size || elffile_read(file, place.offset, &pointer, elffile_word_size(file)))
		return 0;
	return pointer;
}

static struct relocation decode(const struct elffile *file, bool rel, const uint8_t *entry)
{
	size_t word = elffile_word_size(file);
	uint64_t info = load_number(entry + word, word);

	return (struct relocation){
		.symbol = file->wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info),
		.target = rel ? stored_pointer(file, load_number(entry, word)) :
				load_number(entry + 2 * word, word),
	};
}

static int search(const struct elffile *file, struct relocation_table table, uint64_t address,
		  struct relocation *relocation)
{
	size_t size = table.entry_size;
	struct elf_window window;
	const uint8_t *entry;

	window_init(&window, file, table.entries);
	for (uint64_t at = 0; (entry = window_at(&window, at, size)); at += size) {
		if ((file->wide ? load_number(entry, 8) : load_number(entry, 4)) == address) {
			*relocation = decode(file, table.rel, entry);
			return 0;
		}
	}
	return -ENOENT;
}

int relocation_at(const struct elffile *file, uint64_t address, struct relocation *relocation)
{
	if (!search(file, find_table(file, true), address, relocation))
		return 0;
	return search(file, find_table(file, false), address, relocation);
}

int relocation_of_plt(const struct elffile *file, uint64_t index, struct relocation *relocation)
{
	struct relocation_table table = find_table(file, true);
	uint8_t entry[sizeof(Elf64_Rela)];

	if (index >= table.entries.size / table.entry_size ||
	    elffile_read(file, table.entries.offset + index * table.entry_size, entry,
			 table.entry_size))
		return -ENOENT;
	*relocation = decode(file, table.rel, entry);
	return 0;
}

uint64_t relocated_pointer(const struct elffile *file, uint64_t address)
{
	uint64_t pointer = stored_pointer(file, address);
	struct relocation relocation;

	if (!pointer && !relocation_at(file, address, &relocation) && !relocation.symbol)
		return relocation.target;
	return pointer;
}
