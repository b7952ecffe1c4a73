/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Bounded reads of an untrusted ELF file, 32-bit or 64-bit. libelf parses the headers. Sections are
 * read piece by piece, since libelf would load them whole, and a sparse file can claim terabytes.
 */
#pragma once

#include <elf.h>

#include "util/file_state.h"

#define LONGEST_BUILD_ID 64
#define WINDOW_BYTES 32768

/* Bytes of a file, and where they are loaded. */
struct region {
	uint64_t offset, size, address;
};

struct elffile {
	int fd;		/* or -1, and then: */
	uint8_t *bytes; /* the whole file */
	uint64_t size;
	struct file_state state;
	bool wide; /* 64-bit */
	unsigned int machine;
	Elf64_Phdr *segments;
	Elf64_Shdr *sections;
	char *section_names;
	size_t segment_count, section_count, section_names_size;
	uint8_t build_id[LONGEST_BUILD_ID];
	size_t build_id_size;
};

/* Both take over their first argument, also on failure. -ENOEXEC if it is no ELF file. */
int elffile_new(int fd, struct elffile **out);
int elffile_from_memory(uint8_t *bytes, size_t size, struct elffile **out);
void elffile_free(struct elffile *file);

/* Reads all of @size bytes or fails. -ESTALE once the file has been rewritten in place. */
int elffile_read(const struct elffile *file, uint64_t offset, void *buf, size_t size);

/* Its two halves, for a run of reads that one check at the end can vouch for. */
int elffile_peek(const struct elffile *file, uint64_t offset, void *buf, size_t size);
int elffile_check(const struct elffile *file);

/* Peeks at the string at @index of a string table, cut to fit @buf. */
int elffile_string(const struct elffile *file, struct region table, uint64_t index, char *buf,
		   size_t size);

/* NULL unless the section exists and its bytes are in the file. */
const Elf64_Shdr *elffile_section(const struct elffile *file, const char *name);
const Elf64_Shdr *elffile_section_of_type(const struct elffile *file, unsigned int type);
const Elf64_Phdr *elffile_segment(const struct elffile *file, unsigned int type);

/* The file's bytes from @address to the end of its segment; empty if there are none. */
struct region elffile_region_at(const struct elffile *file, uint64_t address);

/* The value of a tag in the dynamic segment, 0 if it is absent. */
uint64_t elffile_dynamic(const struct elffile *file, uint64_t tag);

static inline struct region section_region(const Elf64_Shdr *section)
{
	if (!section)
		return (struct region){ 0 };
	return (struct region){ section->sh_offset, section->sh_size, section->sh_addr };
}

static inline size_t elffile_word_size(const struct elffile *file)
{
	return file->wide ? 8 : 4;
}

/* An unaligned little-endian number of up to 8 bytes. */
static inline uint64_t load_number(const void *bytes, size_t size)
{
	uint64_t number = 0;

	__builtin_memcpy(&number, bytes, size);
	return number;
}

/* Walks a region of any size in constant memory. */
struct elf_window {
	const struct elffile *file;
	struct region region;
	uint64_t start, filled;
	uint8_t bytes[WINDOW_BYTES];
};

void window_init(struct elf_window *window, const struct elffile *file, struct region region);

/* @size bytes from position @at of the region, valid until the next call; NULL if unreadable. */
const uint8_t *window_at(struct elf_window *window, uint64_t at, size_t size);
