// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/elffile.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_SEGMENTS 256
#define MAX_SECTIONS 4096
#define MAX_SECTION_NAMES (256 << 10)
#define MAX_NOTE_BYTES 2048
#define MAX_DYNAMIC_BYTES 16384

static bool holds(const struct elffile *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

int elffile_check(const struct elffile *file)
{
	return file->bytes || file_state_holds(&file->state, file->fd) ? 0 : -ESTALE;
}

int elffile_peek(const struct elffile *file, uint64_t offset, void *buf, size_t size)
{
	if (!holds(file, offset, size))
		return -ENOEXEC;
	if (!file->bytes)
		return pread(file->fd, buf, size, offset) == (ssize_t)size ? 0 : -EIO;
	memcpy(buf, file->bytes + offset, size);
	return 0;
}

int elffile_read(const struct elffile *file, uint64_t offset, void *buf, size_t size)
{
	return elffile_peek(file, offset, buf, size) ?: elffile_check(file);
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
		int ret = elffile_peek(file, table.offset + index + used, buf + used, wanted);

		if (ret)
			return ret;
		used += wanted;
	}
	buf[used] = '\0';
	return 0;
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

static int read_tables(struct elffile *file, Elf *elf)
{
	size_t count = 0, names, size;
	Elf64_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_phnum > MAX_SEGMENTS)
		return -ENOEXEC;
	file->machine = header.e_machine;
	file->wide = header.e_ident[EI_CLASS] == ELFCLASS64;
	/* A program runs without section headers, so bad ones count as none. */
	if (elf_getshdrnum(elf, &count) || count > MAX_SECTIONS)
		count = 0;
	file->segments = calloc(header.e_phnum + 1, sizeof(*file->segments));
	file->sections = calloc(count + 1, sizeof(*file->sections));
	if (!file->segments || !file->sections)
		return -ENOMEM;
	for (int i = 0; i < header.e_phnum; i++)
		if (!gelf_getphdr(elf, i, &file->segments[file->segment_count++]))
			return -ENOEXEC;
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &file->sections[i]); i++)
		file->section_count++;
	if (elf_getshdrstrndx(elf, &names) || names >= file->section_count)
		return 0;
	/* No tool writes such a file, and libelf would unpack any size of it and leak memory. */
	if (file->sections[names].sh_flags & SHF_COMPRESSED)
		return -ENOEXEC;
	size = MIN(file->sections[names].sh_size, MAX_SECTION_NAMES);
	file->section_names = calloc(size + 1, 1);
	if (!file->section_names)
		return -ENOMEM;
	if (!elffile_peek(file, file->sections[names].sh_offset, file->section_names, size))
		file->section_names_size = size;
	return 0;
}

static void find_build_id(struct elffile *file, Elf *elf, struct region notes, uint64_t align)
{
	size_t name, value;
	GElf_Nhdr note;
	Elf_Data *data;

	if (file->build_id_size || !notes.size)
		return;
	data = elf_getdata_rawchunk(elf, (int64_t)notes.offset, MIN(notes.size, MAX_NOTE_BYTES),
				    align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name, &value));) {
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp((char *)data->d_buf + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= LONGEST_BUILD_ID) {
			memcpy(file->build_id, (char *)data->d_buf + value, note.n_descsz);
			file->build_id_size = note.n_descsz;
			return;
		}
	}
}

static int read_headers(struct elffile *file)
{
	Elf *elf;
	int ret;

	elf_version(EV_CURRENT);
	errno = 0;
	elf = file->bytes ? elf_memory((char *)file->bytes, file->size) :
			    elf_begin(file->fd, ELF_C_READ, NULL);
	ret = read_tables(file, elf);
	find_build_id(file, elf, section_region(elffile_section(file, ".note.gnu.build-id")), 4);
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		struct region notes = { segment->p_offset, segment->p_filesz };

		if (segment->p_type == PT_NOTE)
			find_build_id(file, elf, notes, segment->p_align);
	}
	ret = errno == ENOMEM ? -ENOMEM : ret;
	elf_end(elf);
	return ret;
}

static int load(struct elffile *file, struct elffile **out)
{
	int ret = file->size ? read_headers(file) ?: elffile_check(file) : -ENOEXEC;
	struct elffile *kept = ret ? NULL : malloc(sizeof(*kept));

	if (!kept) {
		release(file);
		return ret ?: -ENOMEM;
	}
	*kept = *file;
	*out = kept;
	return 0;
}

int elffile_new(int fd, struct elffile **out)
{
	struct file_state state = file_state_of(fd);
	struct elffile file = { .fd = fd, .size = state.size, .state = state };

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

void window_init(struct elf_window *window, const struct elffile *file, struct region region)
{
	window->file = file;
	window->region = region;
	window->start = window->filled = 0;
}

const uint8_t *window_at(struct elf_window *window, uint64_t at, size_t size)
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
