// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/relocations.h"

#define MAX_TABLE_BYTES (32 << 20)

/* i386 keeps addends at the relocated address; x86-64 has them in the table. */
static size_t entry_size(const struct elffile *file)
{
	return (file->machine == EM_386 ? 2 : 3) * elffile_word_size(file);
}

static struct region find_table(const struct elffile *file, bool of_plt)
{
	bool rel = file->machine == EM_386;
	uint64_t address = elffile_dynamic(file, of_plt ? DT_JMPREL : rel ? DT_REL : DT_RELA);
	uint64_t size = elffile_dynamic(file, of_plt ? DT_PLTRELSZ : rel ? DT_RELSZ : DT_RELASZ);
	static const char *const sections[2][2] = { { ".rela.dyn", ".rela.plt" },
						    { ".rel.dyn", ".rel.plt" } };
	struct region table = elffile_region_at(file, address);

	table.size = MIN(table.size, size);
	/* A static program has no dynamic segment, but relocates its indirect functions. */
	if (!address)
		table = section_region(elffile_section(file, sections[rel][of_plt]));
	table.size = MIN(table.size, MAX_TABLE_BYTES);
	return table;
}

static uint64_t stored_pointer(const struct elffile *file, uint64_t address)
{
	struct region place = elffile_region_at(file, address);
	uint64_t pointer = 0;

	if (!place.size || elffile_read(file, place.offset, &pointer, elffile_word_size(file)))
		return 0;
	return pointer;
}

static struct relocation decode(const struct elffile *file, const uint8_t *entry)
{
	size_t word = elffile_word_size(file);
	uint64_t info = load_number(entry + word, word);

	return (struct relocation){
		.symbol = file->wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info),
		.target = file->machine == EM_386 ? stored_pointer(file, load_number(entry, word)) :
						    load_number(entry + 2 * word, word),
	};
}

static int search(const struct elffile *file, struct region table, uint64_t address,
		  struct relocation *relocation)
{
	size_t size = entry_size(file);
	struct window window;
	const uint8_t *entry;

	window_init(&window, file, table);
	for (uint64_t at = 0; (entry = window_at(&window, at, size)); at += size) {
		if ((file->wide ? load_number(entry, 8) : load_number(entry, 4)) == address) {
			*relocation = decode(file, entry);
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

int relocation_of_plt(const struct elffile *file, uint64_t position, struct relocation *relocation)
{
	struct region table = find_table(file, true);
	uint8_t entry[sizeof(Elf64_Rela)];

	if (position >= table.size ||
	    elffile_read(file, table.offset + position, entry, entry_size(file)))
		return -ENOENT;
	*relocation = decode(file, entry);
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
