// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/dwarfimage.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "symbolize/budget.h"

#define MAX_IMAGE (1ULL << 30) /* so that any offset fits the tag of a span */
#define COMPRESS_ZSTD 2	       /* ELFCOMPRESS_ZSTD, which older headers lack */
#define GNU_HEADER 12	       /* "ZLIB" and a big-endian size */
#define NAME_BYTES 24

static const char *const wanted[] = { "info", "types",	     "abbrev", "line",	 "line_str",
				      "str",  "str_offsets", "addr",   "ranges", "rnglists" };

/* The image begins with this. Section 0 is empty by rule, and section 1 holds the names. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + ARRAY_SIZE(wanted)];
	char names[2 + ARRAY_SIZE(wanted)][NAME_BYTES];
};

struct stored_section {
	struct region stored;
	uint64_t size;
	unsigned int compression; /* 0 for none */
};

bool dwarf_image_possible(const struct elffile *file)
{
	return elffile_section(file, ".debug_info") || elffile_section(file, ".zdebug_info");
}

static struct stored_section find_source(const struct elffile *file, const char *kind)
{
	size_t header_size = file->wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
	size_t word = elffile_word_size(file);
	uint8_t header[sizeof(Elf64_Chdr)];
	const Elf64_Shdr *section, *gnu;
	char name[NAME_BYTES];
	struct stored_section source;

	snprintf(name, sizeof(name), ".debug_%s", kind);
	section = elffile_section(file, name);
	if (section && !(section->sh_flags & SHF_COMPRESSED))
		return (struct stored_section){ section_region(section), section->sh_size };
	snprintf(name, sizeof(name), ".zdebug_%s", kind);
	gnu = section ? NULL : elffile_section(file, name);
	source.stored = section_region(section ?: gnu);
	if (gnu)
		header_size = GNU_HEADER;
	if (source.stored.size <= header_size ||
	    elffile_read(file, source.stored.offset, header, header_size))
		return (struct stored_section){ 0 };
	source.stored.offset += header_size;
	source.stored.size -= header_size;
	source.size = gnu ? be64toh(load_number(header + 4, 8)) : load_number(header + word, word);
	source.compression = gnu ? ELFCOMPRESS_ZLIB : load_number(header, 4);
	return source;
}

static int read_source(const struct elffile *file, const struct stored_section *source, uint8_t *to)
{
	unsigned long size = source->size;
	uint8_t *stored;
	int ret;

	if (!source->compression)
		return elffile_read(file, source->stored.offset, to, size) ? -ENOENT : 0;
	stored = malloc(source->stored.size);
	if (!stored)
		return -ENOMEM;
	ret = elffile_read(file, source->stored.offset, stored, source->stored.size);
	if (!ret && source->compression == COMPRESS_ZSTD)
		size = ZSTD_decompress(to, size, stored, source->stored.size);
	else if (!ret)
		ret = uncompress(to, &size, stored, source->stored.size);
	free(stored);
	return ret || size != source->size ? -ENOENT : 0;
}

static void add_section(struct headers *headers, const char *prefix, const char *name,
			unsigned int type, uint64_t offset, uint64_t size)
{
	size_t index = headers->file.e_shnum++;

	snprintf(headers->names[index], NAME_BYTES, "%s%s", prefix, name);
	headers->sections[index] = (Elf64_Shdr){
		.sh_name = index * NAME_BYTES, .sh_type = type, .sh_offset = offset, .sh_size = size
	};
}

static void start_headers(struct headers *headers, unsigned int machine)
{
	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 1,
		.e_shstrndx = 1,
	};
	add_section(headers, "", ".shstrtab", SHT_STRTAB, offsetof(struct headers, names),
		    sizeof(headers->names));
}

int dwarf_image_load(struct dwarf_image *image, const struct elffile *file,
		     const struct binary_origin *origin)
{
	uint64_t at = sizeof(struct headers), size = at, scratch = 0;
	struct stored_section sources[ARRAY_SIZE(wanted)];

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		sources[i] = find_source(file, wanted[i]);
		size += MIN(sources[i].size, MAX_IMAGE) + 1;
		scratch = MAX(scratch, sources[i].compression ? sources[i].stored.size : 0);
	}
	if (size + scratch >= MAX_IMAGE)
		return -ENOENT;
	image->bytes = budget_allows(origin, size + scratch) ? calloc(size, 1) : NULL;
	if (!image->bytes)
		return -ENOMEM;
	image->size = size;
	start_headers((struct headers *)image->bytes, file->machine);
	/* A zero byte follows each section: libdw relies on strings being terminated. */
	for (size_t i = 0; i < ARRAY_SIZE(wanted); at += sources[i++].size + 1) {
		int ret;

		if (!sources[i].size)
			continue;
		ret = read_source(file, &sources[i], image->bytes + at);
		if (ret)
			return ret;
		add_section((struct headers *)image->bytes, ".debug_", wanted[i], SHT_PROGBITS, at,
			    sources[i].size);
	}
	image->elf = elf_memory((char *)image->bytes, size);
	return image->elf ? 0 : -ENOMEM;
}

void dwarf_image_clear(struct dwarf_image *image)
{
	elf_end(image->elf);
	free(image->bytes);
	*image = (struct dwarf_image){ 0 };
}
