// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libdw wants the whole section in memory, which for a large program is megabytes, and leaves an
 * FDE's addresses encoded. So the entries pass through a window, and it parses only the CIEs.
 */
#include "symbolize/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "util/array.h"

#define MAX_FRAME_BYTES (64 << 20)
#define MAX_CIES 65536
/* An entry starts with its length, and the distance back to its CIE, which in a CIE is 0. */
#define ENTRY_HEADER_BYTES 8

struct known_cie {
	uint32_t offset;
	uint8_t encoding;
};

/* Those that have passed, in order. A CIE comes before its FDEs. */
struct known_cies {
	struct known_cie *at;
	size_t count, capacity;
};

/* 0 for the encodings that no linker uses for an address. */
static size_t encoded_size(const struct elffile *file, uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8 };

	return (encoding & 7) == DW_EH_PE_absptr ? elffile_word_size(file) : sizes[encoding & 7];
}

/* How the FDEs of the CIE in @data write their addresses. */
static uint8_t fde_encoding(const struct elffile *file, Elf_Data data)
{
	unsigned char ident[EI_NIDENT] = { [EI_CLASS] = file->wide ? ELFCLASS64 : ELFCLASS32,
					   ELFDATA2LSB };
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	size_t at = 0;

	if (!data.d_buf || dwarf_next_cfi(ident, &data, true, 0, &(Dwarf_Off){ 0 }, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
	     letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += encoded_size(file, cie->augmentation_data[at]);
		at += *letter == 'P' || *letter == 'L';
	}
	return DW_EH_PE_absptr;
}

static int add_cie(struct elf_window *window, uint64_t at, uint64_t size, struct known_cies *cies)
{
	Elf_Data data = { (void *)window_at(window, at, size), .d_size = size };

	if (cies->count == MAX_CIES)
		return 0;
	if (array_reserve(&cies->at, &cies->capacity, cies->count + 1, sizeof(*cies->at)))
		return -ENOMEM;
	cies->at[cies->count++] = (struct known_cie){ at, fde_encoding(window->file, data) };
	return 0;
}

static int compare_to_cie(const void *offset, const void *cie)
{
	return COMPARE(*(const uint64_t *)offset, ((const struct known_cie *)cie)->offset);
}

static uint8_t encoding_of(const struct known_cies *cies, uint64_t offset)
{
	const struct known_cie *cie = cies->count ? bsearch(&offset, cies->at, cies->count,
							    sizeof(*cie), compare_to_cie) :
						    NULL;

	return cie ? cie->encoding : DW_EH_PE_omit;
}

/* The FDE has @room bytes behind its header, from position @at on. */
static int add_function(struct elf_window *window, uint64_t at, uint64_t room, uint8_t encoding,
			struct spans *spans)
{
	size_t size = encoded_size(window->file, encoding);
	const uint8_t *fields = size && room >= 2 * size ? window_at(window, at, 2 * size) : NULL;
	uint64_t start, length;

	if (!fields)
		return 0;
	start = size == 4 ? load_number(fields, 4) : load_number(fields, 8);
	length = size == 4 ? load_number(fields + 4, 4) : load_number(fields + 8, 8);
	if ((encoding & 0x0f) == DW_EH_PE_sdata4)
		start = (int32_t)start;
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += window->region.address + at;
	return start ? spans_add(spans, start, length, 0, false) : 0;
}

static int add_functions(struct elf_window *window, const struct binary_origin *origin,
			 struct spans *spans)
{
	struct known_cies cies = { 0 };
	const uint8_t *header;
	int ret = 0;

	for (uint64_t at = 0, size; !ret && (header = window_at(window, at, ENTRY_HEADER_BYTES));
	     at += size) {
		uint64_t back = load_number(header + 4, 4);

		size = 4 + load_number(header, 4);
		if (size < ENTRY_HEADER_BYTES || size > window->region.size - at || back > at + 4)
			break;
		ret = back ? spans_make_room(spans, origin) : add_cie(window, at, size, &cies);
		if (back && !ret)
			ret = add_function(window, at + ENTRY_HEADER_BYTES,
					   size - ENTRY_HEADER_BYTES,
					   encoding_of(&cies, at + 4 - back), spans);
	}
	free(cies.at);
	return ret;
}

/* Without section headers, .eh_frame_hdr tells where the entries start, and a zero ends them. */
struct region eh_frame_section(const struct elffile *file)
{
	const Elf64_Shdr *section = elffile_section(file, ".eh_frame");
	const Elf64_Phdr *segment = elffile_segment(file, PT_GNU_EH_FRAME);
	uint8_t header[8];

	if (section || !segment || elffile_read(file, segment->p_offset, header, sizeof(header)) ||
	    header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return section_region(section);
	return elffile_region_at(file, segment->p_vaddr + 4 + (int32_t)load_number(header + 4, 4));
}

int eh_frame_load(const struct elffile *file, const struct binary_origin *origin,
		  struct spans *spans)
{
	struct region region = eh_frame_section(file);
	struct elf_window window;
	int ret;

	if (!region.size)
		return -ENOENT;
	region.size = MIN(region.size, MAX_FRAME_BYTES);
	window_init(&window, file, region);
	ret = add_functions(&window, origin, spans);
	spans_sort(spans);
	return ret;
}
