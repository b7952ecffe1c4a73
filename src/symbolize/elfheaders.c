// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libelf allocates for as many sections as a header claims, and the file's owner can change that
 * claim after we have checked it. So libelf is given a private copy of the headers.
 */
#include "symbolize/elfheaders.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SEGMENTS 256
#define MAX_SECTIONS 4096
#define MAX_SECTION_NAMES (256 << 10)
#define MAX_NOTE_BYTES 2048

struct copy {
	Elf64_Ehdr header; /* or a 32-bit one */
	uint8_t notes[MAX_NOTE_BYTES];
	uint8_t tables[]; /* of segments, then of sections */
};

/* Appends a table to the copy and points the header's @field at it. Returns its count, or 0. */
static size_t copy_table(const struct elffile *file, struct copy *copy, size_t *size, size_t field,
			 uint64_t offset, size_t count, size_t entry_size)
{
	if (elffile_peek(file, offset, (char *)copy + *size, count * entry_size))
		count = 0;
	memcpy((char *)copy + field, size, elffile_word_size(file));
	*size += count * entry_size;
	return count;
}

/* A program runs without section headers, so bad ones count as none. */
static int make_copy(struct elffile *file, struct copy **out, size_t *size)
{
	size_t segment_size, section_size, field = offsetof(Elf64_Ehdr, e_entry);
	Elf64_Ehdr raw, header;
	Elf *elf = elffile_peek(file, 0, &raw, sizeof(raw)) ? NULL :
							      elf_memory((char *)&raw, sizeof(raw));
	bool valid = gelf_getehdr(elf, &header) && header.e_ident[EI_DATA] == ELFDATA2LSB;

	segment_size = valid ? gelf_fsize(elf, ELF_T_PHDR, 1, EV_CURRENT) : 0;
	section_size = valid ? gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT) : 0;
	elf_end(elf);
	if (!valid || header.e_phnum > MAX_SEGMENTS)
		return -ENOEXEC;
	if (header.e_shnum > MAX_SECTIONS)
		header.e_shnum = 0;
	file->machine = header.e_machine;
	file->wide = header.e_ident[EI_CLASS] == ELFCLASS64;
	*size = sizeof(**out);
	*out = calloc(1, *size + header.e_phnum * segment_size + header.e_shnum * section_size);
	if (!*out)
		return -ENOMEM;
	(*out)->header = raw;
	/* In both classes the offsets of the tables are the two words after the entry point. */
	file->segment_count = copy_table(file, *out, size, field + elffile_word_size(file),
					 header.e_phoff, header.e_phnum, segment_size);
	file->section_count = copy_table(file, *out, size, field + 2 * elffile_word_size(file),
					 header.e_shoff, header.e_shnum, section_size);
	return file->segment_count == header.e_phnum ? 0 : -ENOEXEC;
}

static int read_tables(struct elffile *file, Elf *elf)
{
	file->segments = calloc(file->segment_count + 1, sizeof(*file->segments));
	file->sections = calloc(file->section_count + 1, sizeof(*file->sections));
	if (!file->segments || !file->sections)
		return -ENOMEM;
	for (size_t i = 0; i < file->segment_count; i++)
		if (!gelf_getphdr(elf, (int)i, &file->segments[i]))
			return -ENOEXEC;
	for (size_t i = 0; i < file->section_count; i++)
		if (!gelf_getshdr(elf_getscn(elf, i), &file->sections[i]))
			return -ENOEXEC;
	return 0;
}

static int read_section_names(struct elffile *file, Elf *elf)
{
	size_t index, size;

	if (elf_getshdrstrndx(elf, &index) || index >= file->section_count)
		return 0;
	size = MIN(file->sections[index].sh_size, MAX_SECTION_NAMES);
	file->section_names = calloc(size + 1, 1);
	if (!file->section_names)
		return -ENOMEM;
	if (!elffile_peek(file, file->sections[index].sh_offset, file->section_names, size))
		file->section_names_size = size;
	return 0;
}

static int find_build_id(struct elffile *file, Elf *elf, struct copy *copy, struct region notes,
			 uint64_t align)
{
	size_t size = MIN(notes.size, sizeof(copy->notes)), name, value;
	GElf_Nhdr note;
	Elf_Data *data;

	if (file->build_id_size || !size || elffile_peek(file, notes.offset, copy->notes, size))
		return 0;
	data = elf_getdata_rawchunk(elf, offsetof(struct copy, notes), size,
				    align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	if (!data)
		return -ENOMEM;
	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &value));) {
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(copy->notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= LONGEST_BUILD_ID) {
			memcpy(file->build_id, copy->notes + value, note.n_descsz);
			file->build_id_size = note.n_descsz;
			file->build_id_offset = notes.offset + value;
			break;
		}
	}
	return 0;
}

static int read_build_id(struct elffile *file, Elf *elf, struct copy *copy)
{
	const Elf64_Shdr *section = elffile_section(file, ".note.gnu.build-id");
	int ret = find_build_id(file, elf, copy, section_region(section), 4);

	for (size_t i = 0; !ret && i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		struct region notes = { segment->p_offset, segment->p_filesz };

		if (segment->p_type == PT_NOTE)
			ret = find_build_id(file, elf, copy, notes, segment->p_align);
	}
	return ret;
}

int elfheaders_read(struct elffile *file)
{
	struct copy *copy = NULL;
	Elf *elf = NULL;
	size_t size;
	int ret;

	elf_version(EV_CURRENT);
	ret = make_copy(file, &copy, &size);
	if (!ret)
		elf = elf_memory((char *)copy, size);
	if (!ret && !elf)
		ret = -ENOMEM;
	if (!ret)
		ret = read_tables(file, elf)		    ?:
			      read_section_names(file, elf) ?:
							      read_build_id(file, elf, copy);
	elf_end(elf);
	free(copy);
	return ret;
}
