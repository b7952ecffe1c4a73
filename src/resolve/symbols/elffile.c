// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/symbols/elffile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SEGMENTS 256
#define MAX_SECTIONS 4096
#define MAX_SECTION_NAMES (256 << 10)
#define MAX_NOTE_BYTES 2048
#define MAX_DYNAMIC_BYTES 16384

/* A new date alone, as touch gives, is no change if the build id is still in its place. */
static bool is_unchanged(const struct elffile *file)
{
	ssize_t id_size = file->build_id_size;
	uint8_t id[LONGEST_BUILD_ID];
	struct stat now;

	if (fstat(file->fd, &now) || (uint64_t)now.st_size != file->size)
		return false;
	if (now.st_mtim.tv_sec == file->modified.tv_sec &&
	    now.st_mtim.tv_nsec == file->modified.tv_nsec)
		return true;
	return id_size && pread(file->fd, id, id_size, file->build_id_offset) == id_size &&
	       !memcmp(id, file->build_id, id_size);
}

static bool holds(const struct elffile *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

int elffile_read(const struct elffile *file, uint64_t offset, void *buf, size_t size)
{
	if (!holds(file, offset, size))
		return -ENOEXEC;
	if (file->bytes) {
		memcpy(buf, file->bytes + offset, size);
		return 0;
	}
	if (pread(file->fd, buf, size, offset) != (ssize_t)size)
		return -EIO;
	return is_unchanged(file) ? 0 : -ESTALE;
}

int elffile_string(const struct elffile *file, struct region table, uint64_t index, char *buf,
		   size_t size)
{
	size_t used = 0;

	if (index >= table.size)
		return -ENOENT;
	size = MIN(size - 1, table.size - index);
	/* Nearly every name ends within the first step. */
	for (size_t step = 256; used < size && !memchr(buf, 0, used); step = size) {
		size_t wanted = MIN(step, size - used);
		int ret = elffile_read(file, table.offset + index + used, buf + used, wanted);

		if (ret)
			return ret;
		used += wanted;
	}
	buf[used] = '\0';
	return 0;
}

static int read_header(struct elffile *file, Elf64_Ehdr *header)
{
	Elf32_Ehdr narrow;

	if (elffile_read(file, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;
	file->machine = header->e_machine;
	file->wide = header->e_ident[EI_CLASS] != ELFCLASS32;
	if (!file->wide) {
		memcpy(&narrow, header, sizeof(narrow));
		*header = (Elf64_Ehdr){ .e_entry = narrow.e_entry,
					.e_phoff = narrow.e_phoff,
					.e_shoff = narrow.e_shoff,
					.e_phnum = narrow.e_phnum,
					.e_shnum = narrow.e_shnum,
					.e_shstrndx = narrow.e_shstrndx };
	}
	file->entry = header->e_entry;
	return 0;
}

/* 32-bit tables are read into room for 64-bit ones, and widened from the end. */
static int read_segments(struct elffile *file, const Elf64_Ehdr *header)
{
	size_t count = MIN(header->e_phnum, MAX_SEGMENTS);
	Elf32_Phdr p;

	if (!count)
		return 0;
	file->segments = calloc(count, sizeof(*file->segments));
	if (!file->segments)
		return -ENOMEM;
	if (elffile_read(file, header->e_phoff, file->segments,
			 count * (file->wide ? sizeof(Elf64_Phdr) : sizeof(p))))
		return -ENOEXEC;
	file->segment_count = count;
	while (!file->wide && count--) {
		memcpy(&p, (char *)file->segments + count * sizeof(p), sizeof(p));
		file->segments[count] =
			(Elf64_Phdr){ p.p_type,	 p.p_flags,  p.p_offset, p.p_vaddr,
				      p.p_paddr, p.p_filesz, p.p_memsz,	 p.p_align };
	}
	return 0;
}

static int read_section_names(struct elffile *file, size_t index)
{
	size_t size;

	if (index >= file->section_count)
		return 0;
	size = MIN(file->sections[index].sh_size, MAX_SECTION_NAMES);
	file->section_names = calloc(size + 1, 1);
	if (!file->section_names)
		return -ENOMEM;
	if (!elffile_read(file, file->sections[index].sh_offset, file->section_names, size))
		file->section_names_size = size;
	return 0;
}

/* A program runs without section headers, so bad ones count as none. */
static int read_sections(struct elffile *file, const Elf64_Ehdr *header)
{
	size_t count = header->e_shnum;
	Elf32_Shdr s;

	if (!count || count > MAX_SECTIONS)
		return 0;
	file->sections = calloc(count, sizeof(*file->sections));
	if (!file->sections)
		return -ENOMEM;
	if (elffile_read(file, header->e_shoff, file->sections,
			 count * (file->wide ? sizeof(Elf64_Shdr) : sizeof(s))))
		return 0;
	file->section_count = count;
	while (!file->wide && count--) {
		memcpy(&s, (char *)file->sections + count * sizeof(s), sizeof(s));
		file->sections[count] = (Elf64_Shdr){ s.sh_name,   s.sh_type,	s.sh_flags,
						      s.sh_addr,   s.sh_offset, s.sh_size,
						      s.sh_link,   s.sh_info,	s.sh_addralign,
						      s.sh_entsize };
	}
	return read_section_names(file, header->e_shstrndx);
}

static void find_build_id(struct elffile *file, uint64_t offset, uint64_t size, uint64_t align)
{
	uint8_t notes[MAX_NOTE_BYTES];
	Elf64_Nhdr note;

	size = MIN(size, sizeof(notes));
	align = align == 8 ? 8 : 4;
	if (file->build_id_size || elffile_read(file, offset, notes, size))
		return;
	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		uint64_t name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = roundup(name + note.n_namesz, align);
		if (value + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= LONGEST_BUILD_ID) {
			memcpy(file->build_id, notes + value, note.n_descsz);
			file->build_id_size = note.n_descsz;
			file->build_id_offset = offset + value;
			return;
		}
		at = roundup(value + note.n_descsz, align);
	}
}

static void read_build_id(struct elffile *file)
{
	const Elf64_Shdr *section = elffile_section(file, ".note.gnu.build-id");

	if (section)
		find_build_id(file, section->sh_offset, section->sh_size, section->sh_addralign);
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_NOTE)
			find_build_id(file, segment->p_offset, segment->p_filesz, segment->p_align);
	}
}

static void release(struct elffile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->bytes);
	free(file->segments);
	free(file->sections);
	free(file->section_names);
}

static int load(struct elffile *file, struct elffile **out)
{
	Elf64_Ehdr header;
	struct elffile *kept;
	int ret = read_header(file, &header);

	if (!ret)
		ret = read_segments(file, &header);
	if (!ret)
		ret = read_sections(file, &header);
	kept = ret ? NULL : malloc(sizeof(*kept));
	if (!kept) {
		release(file);
		return ret ?: -ENOMEM;
	}
	read_build_id(file);
	*kept = *file;
	*out = kept;
	return 0;
}

int elffile_new(int fd, struct elffile **out)
{
	struct elffile file = { .fd = fd };
	struct stat status;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		file.size = status.st_size;
		file.modified = status.st_mtim;
	}
	return load(&file, out);
}

int elffile_from_memory(uint8_t *bytes, size_t size, struct elffile **out)
{
	struct elffile file = { .fd = -1, .bytes = bytes, .size = size };

	return load(&file, out);
}

void elffile_free(struct elffile *file)
{
	if (file)
		release(file);
	free(file);
}

size_t elffile_memory(const struct elffile *file)
{
	if (!file)
		return 0;
	return sizeof(*file) + (file->bytes ? file->size : 0) + file->section_names_size +
	       file->segment_count * sizeof(*file->segments) +
	       file->section_count * sizeof(*file->sections);
}

static bool has_bytes(const struct elffile *file, const Elf64_Shdr *section)
{
	return section->sh_type != SHT_NOBITS && section->sh_size &&
	       holds(file, section->sh_offset, section->sh_size);
}

const Elf64_Shdr *elffile_section(const struct elffile *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const Elf64_Shdr *section = &file->sections[i];

		if (section->sh_name < file->section_names_size &&
		    !strcmp(file->section_names + section->sh_name, name) &&
		    has_bytes(file, section))
			return section;
	}
	return NULL;
}

const Elf64_Shdr *elffile_section_of_type(const struct elffile *file, unsigned int type)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].sh_type == type && has_bytes(file, &file->sections[i]))
			return &file->sections[i];
	return NULL;
}

const Elf64_Phdr *elffile_segment(const struct elffile *file, unsigned int type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

struct region elffile_region_at(const struct elffile *file, uint64_t address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		uint64_t skipped = address - segment->p_vaddr, offset = segment->p_offset + skipped;

		if (segment->p_type == PT_LOAD && skipped < segment->p_filesz &&
		    offset < file->size)
			return (struct region){
				offset, MIN(segment->p_filesz - skipped, file->size - offset),
				address
			};
	}
	return (struct region){ 0 };
}

uint64_t elffile_dynamic(const struct elffile *file, uint64_t tag)
{
	const Elf64_Phdr *segment = elffile_segment(file, PT_DYNAMIC);
	size_t word = elffile_word_size(file), size;
	uint8_t tags[MAX_DYNAMIC_BYTES];

	if (!segment)
		return 0;
	size = MIN(segment->p_filesz, sizeof(tags));
	if (elffile_read(file, segment->p_offset, tags, size))
		return 0;
	for (size_t at = 0; at + 2 * word <= size && load_number(tags + at, word); at += 2 * word)
		if (load_number(tags + at, word) == tag)
			return load_number(tags + at + word, word);
	return 0;
}

void window_init(struct window *window, const struct elffile *file, struct region region)
{
	window->file = file;
	window->region = region;
	window->start = window->filled = 0;
}

const uint8_t *window_at(struct window *window, uint64_t at, size_t size)
{
	if (at > window->region.size || size > MIN(window->region.size - at, WINDOW_BYTES))
		return NULL;
	if (at < window->start || at - window->start + size > window->filled) {
		window->start = at;
		window->filled = MIN(window->region.size - at, WINDOW_BYTES);
		if (elffile_read(window->file, window->region.offset + at, window->bytes,
				 window->filled)) {
			window->filled = 0;
			return NULL;
		}
	}
	return window->bytes + (at - window->start);
}
