// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/cfi.h"

#include <stdlib.h>
#include <string.h>

#include "arch/unwind.h"

/* libdw holds the section, its index, and a node for each function that was asked about. */
#define BYTES_PER_SECTION_BYTE 3

struct cfi {
	const struct elffile *file;
	const struct unwind_isa *isa;
	Elf *elf;
	Dwarf_CFI *tables; /* NULL if there are only inferred rows */
	bool is_indexed;
};

static int open_tables(struct cfi *cfi, const struct binary_origin *origin)
{
	const struct elffile *file = cfi->file;
	struct region region = eh_frame_section(file);
	uint64_t bytes = BYTES_PER_SECTION_BYTE * region.size;
	bool reads_all = !elffile_section(file, ".eh_frame");

	if (!region.size || region.size > file->size)
		return -ENOENT;
	if (reads_all)
		bytes += file->size;
	if (!origin_reserve(origin, bytes))
		return -ENOMEM;
	cfi->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	/* Without that section libdw loads the whole file, and libelf leaks what it read before. */
	if (reads_all)
		elf_rawfile(cfi->elf, NULL);
	cfi->is_indexed = !reads_all && elffile_section(file, ".eh_frame_hdr");
	cfi->tables = cfi->elf ? dwarf_getcfi_elf(cfi->elf) : NULL;
	return cfi->tables ? 0 : -ENOENT;
}

int cfi_new(const struct elffile *file, const struct binary_origin *origin, struct cfi **out)
{
	const struct unwind_isa *isa = file->wide ? unwind_isa_of(file->machine) : NULL;
	struct cfi *cfi = isa ? calloc(1, sizeof(*cfi)) : NULL;
	int ret;

	if (!cfi)
		return isa ? -ENOMEM : -ENOENT;
	*cfi = (struct cfi){ file, isa };
	ret = open_tables(cfi, origin);
	if (ret == -ENOENT && isa->infer_rows)
		ret = 0;
	if (ret || elffile_check(file)) {
		cfi_free(cfi);
		return ret ?: -ENOENT;
	}
	*out = cfi;
	return 0;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	dwarf_cfi_end(cfi->tables);
	elf_end(cfi->elf);
	free(cfi);
}

/* What the code itself tells, from the first address in a page that has no rules. */
struct inferred_rows {
	uint64_t start;
	size_t count;
	struct unwind_row rows[UNWIND_PAGE_BYTES / UNWIND_INSTRUCTION_BYTES];
};

static void infer(const struct cfi *cfi, uint64_t address, struct inferred_rows *inferred)
{
	uint8_t code[UNWIND_PAGE_BYTES + UNWIND_STUB_BYTES];
	struct region region = elffile_region_at(cfi->file, address);
	size_t in_page = UNWIND_PAGE_BYTES - address % UNWIND_PAGE_BYTES;
	size_t size = MIN(region.size, in_page + UNWIND_STUB_BYTES);

	if (!size || elffile_read(cfi->file, region.offset, code, size))
		return;
	inferred->start = address;
	inferred->count = MIN(size, in_page) / UNWIND_INSTRUCTION_BYTES;
	cfi->isa->infer_rows((struct bytes){ code, size, address }, inferred->rows,
			     inferred->count);
}

static struct unwind_row find_inferred(const struct cfi *cfi, struct inferred_rows *inferred,
				       uint64_t address, uint64_t *end)
{
	uint64_t index;

	if (!inferred->count && cfi->isa->infer_rows)
		infer(cfi, address, inferred);
	index = (address - inferred->start) / UNWIND_INSTRUCTION_BYTES;
	if (index >= inferred->count)
		return (struct unwind_row){ .kind = UNWIND_NO_RULE };
	*end = MIN(*end, inferred->start + (index + 1) * UNWIND_INSTRUCTION_BYTES);
	return inferred->rows[index];
}

/* The row at @address. Lowers *@end to where it ends. */
static struct unwind_row find_row(struct cfi *cfi, const struct spans *functions,
				  struct inferred_rows *inferred, uint64_t address, uint64_t *end)
{
	const struct addr_span *function = spans_find(functions, address);
	struct unwind_row row = { .kind = UNWIND_UNSUPPORTED };
	Dwarf_Addr frame_end = 0;
	Dwarf_Frame *frame;

	if (!cfi)
		return (struct unwind_row){ .kind = UNWIND_NO_RULE };
	if (!cfi->tables)
		return find_inferred(cfi, inferred, address, end);
	/* libdw would search the whole section for code that it does not describe. */
	if (!function) {
		*end = MIN(*end, spans_next_start(functions, address));
		return find_inferred(cfi, inferred, address, end);
	}
	*end = MIN(*end, spans_end(functions, function));
	if (dwarf_cfi_addrframe(cfi->tables, address, &frame))
		return row;
	if (dwarf_frame_info(frame, NULL, &frame_end, NULL) >= 0 && frame_end > address) {
		*end = MIN(*end, frame_end);
		row = cfi->isa->row_of(frame, address, end);
	}
	free(frame);
	return row;
}

size_t cfi_page(struct cfi *cfi, const struct spans *functions, uint64_t start,
		struct unwind_row rows[MAX_PAGE_ROWS])
{
	struct inferred_rows inferred;
	size_t count = 0;

	inferred.start = inferred.count = 0;
	for (uint64_t at = start, end; at - start < UNWIND_PAGE_BYTES && count < MAX_PAGE_ROWS;
	     at = MAX(end, at + 1)) {
		struct unwind_row row = { .kind = UNWIND_UNSUPPORTED };

		end = start + UNWIND_PAGE_BYTES;
		if (count < MAX_PAGE_ROWS - 1)
			row = find_row(cfi, functions, &inferred, at, &end);
		row.start = count ? rows[count - 1].start : 0;
		if (count && !memcmp(&row, &rows[count - 1], sizeof(row)))
			continue;
		row.start = at - start;
		rows[count++] = row;
	}
	/* Drops the nodes, which are not needed again. Without an index they are libdw's only one.
	 */
	if (cfi && cfi->is_indexed && cfi->tables) {
		dwarf_cfi_end(cfi->tables);
		cfi->tables = dwarf_getcfi_elf(cfi->elf);
	}
	return count;
}
