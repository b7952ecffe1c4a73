// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libdw splits the section into entries, but leaves an FDE's addresses encoded. */
#include "symbolize/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define MAX_FRAME_BYTES (64 << 20)

struct eh_frame {
	unsigned char ident[EI_NIDENT];
	Elf_Data data;
	uint64_t address;
};

/* 0 for the encodings that no linker uses for an address. */
static size_t encoded_size(const struct eh_frame *section, uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8 };

	if ((encoding & 7) == DW_EH_PE_absptr)
		return section->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	return sizes[encoding & 7];
}

/* How the FDEs of the CIE at @offset write their addresses. */
static uint8_t fde_encoding(struct eh_frame *section, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	size_t at = 0;

	if (dwarf_next_cfi(section->ident, &section->data, true, offset, &offset, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
	     letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += encoded_size(section, cie->augmentation_data[at]);
		at += *letter == 'P' || *letter == 'L';
	}
	return DW_EH_PE_absptr;
}

static int add_function(const struct eh_frame *section, const Dwarf_FDE *fde, uint8_t encoding,
			struct spans *spans)
{
	size_t size = encoded_size(section, encoding);
	uint64_t start, length;

	if (!size || fde->end - fde->start < (ptrdiff_t)(2 * size))
		return 0;
	start = size == 4 ? load_number(fde->start, 4) : load_number(fde->start, 8);
	length = size == 4 ? load_number(fde->start + 4, 4) : load_number(fde->start + 8, 8);
	if ((encoding & 0x0f) == DW_EH_PE_sdata4)
		start = (int32_t)start;
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += section->address + (fde->start - (uint8_t *)section->data.d_buf);
	return start ? spans_add(spans, start, length, 0, false) : 0;
}

static int add_functions(struct eh_frame *section, const struct binary_origin *origin,
			 struct spans *spans)
{
	uint8_t encoding = DW_EH_PE_omit;
	Dwarf_Off at = 0, cie = -1;
	Dwarf_CFI_Entry entry;
	int ret = 0;

	while (!ret && !dwarf_next_cfi(section->ident, &section->data, true, at, &at, &entry)) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie) {
			cie = entry.fde.CIE_pointer;
			encoding = fde_encoding(section, cie);
		}
		ret = spans_make_room(spans, origin) ?:
			      add_function(section, &entry.fde, encoding, spans);
	}
	return ret;
}

/* Without section headers, .eh_frame_hdr tells where the entries start, and a zero ends them. */
struct region frames_section(const struct elffile *file)
{
	const Elf64_Shdr *section = elffile_section(file, ".eh_frame");
	const Elf64_Phdr *segment = elffile_segment(file, PT_GNU_EH_FRAME);
	uint8_t header[8];

	if (section || !segment || elffile_read(file, segment->p_offset, header, sizeof(header)) ||
	    header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return section_region(section);
	return elffile_region_at(file, segment->p_vaddr + 4 + (int32_t)load_number(header + 4, 4));
}

int frames_load(const struct elffile *file, const struct binary_origin *origin, struct spans *spans)
{
	struct region region = frames_section(file);
	size_t size = MIN(region.size, MAX_FRAME_BYTES);
	struct eh_frame section = {
		.ident = { [EI_CLASS] = file->wide ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB },
		.data = { .d_size = size },
		.address = region.address,
	};
	int ret;

	if (!size)
		return -ENOENT;
	section.data.d_buf = origin_reserve(origin, size) ? malloc(size) : NULL;
	if (!section.data.d_buf)
		return -ENOMEM;
	ret = elffile_read(file, region.offset, section.data.d_buf, size) ?:
		      add_functions(&section, origin, spans);
	free(section.data.d_buf);
	spans_sort(spans);
	return ret;
}
