// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/binary.h"

#include <stdlib.h>
#include <string.h>

#include "arch/code.h"
#include "model/sideband.h"
#include "symbolize/archive.h"
#include "symbolize/cfi.h"
#include "symbolize/debugfile.h"
#include "symbolize/debuginfo.h"
#include "symbolize/dwarffile.h"
#include "symbolize/eh_frame.h"
#include "symbolize/inlines.h"
#include "symbolize/plt.h"
#include "symbolize/readahead.h"
#include "symbolize/split_unit.h"
#include "symbolize/symindex.h"
#include "util/clock.h"

#define PAGE_BYTES 4096
#define RETRY_NS (30 * NS_PER_SECOND)

enum binary_part { PART_FUNCTIONS, PART_VARIABLES, PART_FRAMES, PART_CFI, PART_DWARF, PART_COUNT };

struct binary {
	struct binary_origin origin;
	struct elffile *file;
	uint64_t base;			     /* of .file, within the one that is mapped */
	struct elffile *separate, *embedded; /* debug files, or NULL */
	struct symindex functions, variables;
	struct spans frames;
	struct cfi *cfi;	/* or NULL */
	struct debuginfo *info; /* or NULL */
	bool locations;		/* whether .info is to have location lists */
	struct readahead text;
	struct plt plt;
	struct {
		bool loaded;
		uint64_t retry_time; /* if memory was short */
	} parts[PART_COUNT];
	char path[];
};

static ssize_t read_code(void *binary, uint64_t address, void *buf, size_t size)
{
	return binary_read(binary, address, buf, size);
}

int binary_new(int fd, const struct binary_origin *origin, struct binary **out)
{
	const char *path = origin && origin->path ? origin->path : "";
	struct binary *binary;
	struct elffile *file;
	uint64_t base = 0;
	int ret = origin && origin->member ? archive_read_elf(fd, origin, &base, &file) :
					     elffile_new(fd, &file);

	if (ret)
		return ret;
	binary = calloc(1, sizeof(*binary) + strlen(path) + 1);
	if (!binary) {
		elffile_free(file);
		return -ENOMEM;
	}
	if (origin)
		binary->origin = *origin;
	binary->origin.path = memcpy(binary->path, path, strlen(path) + 1);
	binary->file = file;
	binary->base = base;
	plt_init(&binary->plt, file,
		 (struct code_source){ file->machine, NULL, read_code, binary });
	*out = binary;
	return 0;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	symindex_clear(&binary->functions);
	symindex_clear(&binary->variables);
	spans_clear(&binary->frames);
	cfi_free(binary->cfi);
	plt_release(&binary->plt);
	debuginfo_free(binary->info);
	elffile_free(binary->embedded);
	elffile_free(binary->separate);
	elffile_free(binary->file);
	free(binary);
}

size_t binary_build_id(const struct binary *binary, const uint8_t **id)
{
	*id = binary->file->build_id;
	return binary->file->build_id_size;
}

unsigned int binary_machine(const struct binary *binary)
{
	return binary->file->machine;
}

/* An arm64 file may be mapped with pages of up to 64 KiB, if it is aligned for them. */
static uint64_t largest_page(const struct elffile *file, const Elf64_Phdr *segment)
{
	return file->machine == EM_AARCH64 ? MIN(MAX(segment->p_align, PAGE_BYTES), 65536) :
					     PAGE_BYTES;
}

/* With @whole_pages, a segment starts where its mapping does. */
static bool translate(const struct elffile *file, uint64_t offset, unsigned int flags,
		      bool whole_pages, uint64_t *address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		uint64_t slack = whole_pages ? segment->p_offset % largest_page(file, segment) : 0;

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    offset - (segment->p_offset - slack) < segment->p_filesz + slack) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

int binary_address(const struct binary *binary, uint64_t offset, bool executable, uint64_t *address)
{
	const struct elffile *file = binary->file;

	if (offset & (OFFSET_FROM_BASE | OFFSET_IS_ADDRESS)) {
		const Elf64_Phdr *first = elffile_segment(file, PT_LOAD);

		*address = offset % OFFSET_IS_ADDRESS;
		if (first && offset & OFFSET_FROM_BASE)
			*address += first->p_vaddr / PAGE_BYTES * PAGE_BYTES;
		return 0;
	}
	offset -= binary->base;
	/* lld and gold let segments share a page of the file, at different addresses. */
	if (executable && (translate(file, offset, PF_X, false, address) ||
			   translate(file, offset, PF_X, true, address)))
		return 0;
	if (translate(file, offset, 0, false, address) || translate(file, offset, 0, true, address))
		return 0;
	return -ENOENT;
}

bool binary_is_writable(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->file->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->file->segments[i];
		uint64_t slack = segment->p_vaddr % PAGE_BYTES;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    address - (segment->p_vaddr - slack) < segment->p_memsz + slack)
			return true;
	}
	return false;
}

int binary_extent(const struct binary *binary, uint64_t *start, uint64_t *end)
{
	uint64_t low = UINT64_MAX, high = 0;

	for (size_t i = 0; i < binary->file->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->file->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		low = MIN(low, segment->p_vaddr);
		high = MAX(high, segment->p_vaddr + segment->p_memsz);
	}
	if (low >= high)
		return -ENOENT;
	*start = low;
	*end = high;
	return 0;
}

int binary_check(const struct binary *binary)
{
	return elffile_check(binary->file) ?:
		       binary->separate	   ? elffile_check(binary->separate) :
					     0;
}

static ssize_t read_segment(void *file, uint64_t address, void *buf, size_t size)
{
	struct region region = elffile_region_at(file, address);

	if (!region.size)
		return -ENOENT;
	size = MIN(size, region.size);
	return elffile_peek(file, region.offset, buf, size) ?: (ssize_t)size;
}

ssize_t binary_read(struct binary *binary, uint64_t address, void *buf, size_t size)
{
	const struct code_source source = { .read = read_segment, .ctx = binary->file };

	return readahead_read(&binary->text, &source, address, buf, size);
}

static int open_separate(struct binary *binary)
{
	if (binary->separate)
		return 0;
	return debugfile_separate(binary->file, &binary->origin, &binary->separate);
}

bool binary_seek_debug_files(struct binary *binary)
{
	open_separate(binary);
	return elffile_section(binary->file, ".gnu_debugaltlink") ||
	       split_units_likely(binary->separate ?: binary->file);
}

/* Finds the debug file with the .symtab, if that was stripped. */
static int find_stripped_symbols(struct binary *binary, const struct elffile **debug)
{
	int ret;

	if (elffile_section_of_type(binary->file, SHT_SYMTAB))
		return 0;
	ret = open_separate(binary);
	if (!ret && elffile_section_of_type(binary->separate, SHT_SYMTAB)) {
		*debug = binary->separate;
		return 0;
	}
	if (ret != -ENOMEM && !binary->embedded)
		ret = debugfile_embedded(binary->file, &binary->origin, &binary->embedded);
	*debug = binary->embedded;
	return ret == -ENOMEM ? ret : 0;
}

static int load_symbols(struct binary *binary, struct symindex *symbols, bool data)
{
	const struct elffile *debug = NULL;
	int ret;

	symindex_clear(symbols);
	ret = find_stripped_symbols(binary, &debug);
	return symindex_load(symbols, binary->file, debug, data, &binary->origin) ?: ret;
}

/* The file that has the DWARF, if any has. */
static int find_dwarf(struct binary *binary, const struct elffile **file)
{
	bool own = elffile_section(binary->file, ".debug_info") ||
		   elffile_section(binary->file, ".zdebug_info");
	int ret = own ? 0 : open_separate(binary);

	*file = own ? binary->file : binary->separate;
	return ret;
}

/* For what is good to have, but must not push out the tables that give names. */
static int load_dwarf_if_spare(struct binary *binary, bool needed)
{
	const struct elffile *file;

	if (!needed && !binary->parts[PART_DWARF].loaded && !find_dwarf(binary, &file) &&
	    dwarffile_estimate(file) > origin_spare(&binary->origin))
		return -E2BIG;
	return binary_debuginfo(binary, false) ? 0 : -ENODATA;
}

static int find_source(void *ctx, uint64_t address, char path[PATH_MAX])
{
	struct binary *binary = ctx;

	return load_dwarf_if_spare(binary, false) ?
		       -ENOENT :
		       debuginfo_unit_path(binary->info, address, path, PATH_MAX);
}

static int load_functions(struct binary *binary)
{
	int ret = load_symbols(binary, &binary->functions, false);

	binary->functions.namesakes = (struct namesakes){ &binary->origin, find_source, binary };
	return ret;
}

static int load_variables(struct binary *binary)
{
	return load_symbols(binary, &binary->variables, true);
}

static int load_frames(struct binary *binary)
{
	spans_clear(&binary->frames);
	return eh_frame_load(binary->file, &binary->origin, &binary->frames);
}

static int load_cfi(struct binary *binary)
{
	return cfi_new(binary->file, &binary->origin, &binary->cfi);
}

static int load_dwarf(struct binary *binary)
{
	const struct elffile *file;

	return find_dwarf(binary, &file) ?:
		       debuginfo_new(file, &binary->origin, binary->locations, &binary->info);
}

/* Loads a part on first use, and again after a while if memory was short. */
static void need(struct binary *binary, enum binary_part part)
{
	static int (*const loaders[PART_COUNT])(struct binary *) = {
		[PART_FUNCTIONS] = load_functions, [PART_VARIABLES] = load_variables,
		[PART_FRAMES] = load_frames,	   [PART_CFI] = load_cfi,
		[PART_DWARF] = load_dwarf,
	};

	if (binary->parts[part].loaded || now_ns() < binary->parts[part].retry_time)
		return;
	binary->parts[part].loaded = loaders[part](binary) != -ENOMEM;
	binary->parts[part].retry_time = now_ns() + RETRY_NS;
}

static struct region find_frame(struct binary *binary, uint64_t address)
{
	const struct addr_span *span;

	need(binary, PART_FRAMES);
	span = spans_find(&binary->frames, address);
	if (!span)
		return (struct region){ 0 };
	return (struct region){ .address = span->start,
				.size = spans_end(&binary->frames, span) - span->start };
}

static const struct addr_span *find_function(struct binary *binary, uint64_t address, uint64_t *end)
{
	const struct addr_span *span;
	struct region frame;
	struct plt_stub stub;

	need(binary, PART_FUNCTIONS);
	span = spans_find(&binary->functions.spans, address);
	if (!span)
		return NULL;
	*end = spans_end(&binary->functions.spans, span);
	if (!span->open)
		return span;
	/* A symbol without a size must not swallow the stubs or stripped functions that follow it.
	 */
	if (!plt_find(&binary->plt, address, &stub))
		return NULL;
	frame = find_frame(binary, span->start);
	if (frame.size)
		*end = MIN(*end, frame.address + frame.size);
	return address < *end && find_frame(binary, address).address == frame.address ? span : NULL;
}

static int describe(struct symindex *symbols, const struct addr_span *span, uint64_t end,
		    struct symbol *symbol)
{
	const char *name = symindex_name(symbols, span);

	if (!name)
		return -ENOENT;
	*symbol = (struct symbol){ name, NULL, span->start, end,
				   spans_solid(&symbols->spans, span, end) };
	return 0;
}

int binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	uint64_t end;
	const struct addr_span *span = find_function(binary, address, &end);

	if (!span)
		return plt_symbol(&binary->plt, &binary->functions, address, symbol);
	return describe(&binary->functions, span, end, symbol);
}

int binary_nameless(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	struct region frame = find_frame(binary, address);
	uint64_t end = frame.address + frame.size, ignored;
	bool solid = !find_function(binary, frame.address, &ignored) &&
		     !spans_start_within(&binary->functions.spans, frame.address, end) &&
		     !spans_start_within(&binary->frames, frame.address + 1, end);

	/* One frame covers all the stubs of a PLT. */
	solid &= !plt_section(&binary->plt, address);
	*symbol = (struct symbol){ "", NULL, frame.address, end, solid };
	return frame.size ? 0 : -ENOENT;
}

int binary_data_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	struct symindex *variables = &binary->variables;
	const struct addr_span *span;

	need(binary, PART_VARIABLES);
	span = spans_find(&variables->spans, address);
	if (!span)
		return -ENOENT;
	return describe(variables, span, spans_end(&variables->spans, span), symbol);
}

int binary_function(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	uint64_t stop;
	const struct addr_span *span = find_function(binary, address, &stop);
	struct region function;
	struct plt_stub stub;

	if (span)
		function = (struct region){ .address = span->start, .size = stop - span->start };
	else if (!plt_find(&binary->plt, address, &stub))
		function = (struct region){ .address = stub.start, .size = stub.end - stub.start };
	else
		function = find_frame(binary, address);
	if (!function.size)
		return -ENOENT;
	*start = function.address;
	*end = function.address + function.size;
	return 0;
}

bool binary_is_folded(struct binary *binary, uint64_t address)
{
	uint64_t end;
	const struct addr_span *span = find_function(binary, address, &end);

	return span && symindex_is_folded(&binary->functions, span);
}

struct debuginfo *binary_debuginfo(struct binary *binary, bool locations)
{
	if (locations && !binary->locations) {
		debuginfo_free(binary->info);
		binary->info = NULL;
		binary->locations = true;
		memset(&binary->parts[PART_DWARF], 0, sizeof(*binary->parts));
	}
	need(binary, PART_DWARF);
	return binary->info;
}

bool binary_release_units(struct binary *binary, uint64_t most_bytes)
{
	return binary->info && debuginfo_release_units(binary->info, most_bytes);
}

int binary_srcline(struct binary *binary, uint64_t address, const char **file, unsigned int *line)
{
	need(binary, PART_DWARF);
	return binary->info ? debuginfo_line(binary->info, address, file, line) : -ENOENT;
}

int binary_app_line(struct binary *binary, uint64_t address, const char **file, unsigned int *line)
{
	need(binary, PART_DWARF);
	return binary->info ? inlines_app_line(binary->info, address, file, line) : -ENOENT;
}

int binary_inlined(struct binary *binary, uint64_t address, bool needed, char *buf, size_t size)
{
	return load_dwarf_if_spare(binary, needed) ?:
		       inlines_names(binary->info, &binary->functions.demangler, address, buf,
				     size);
}

int binary_inlined_key(struct binary *binary, uint64_t address, char *buf, size_t size)
{
	return load_dwarf_if_spare(binary, true) ?:
		       inlines_key(binary->info, &binary->functions.demangler, address, buf, size);
}

int binary_data_member(struct binary *binary, uint64_t address, const char **member)
{
	need(binary, PART_DWARF);
	return binary->info ? debuginfo_member(binary->info, address, member) : -ENOENT;
}

int binary_unwind_rows(struct binary *binary, uint64_t start, struct unwind_row rows[MAX_PAGE_ROWS])
{
	need(binary, PART_FRAMES);
	need(binary, PART_CFI);
	if (!binary->parts[PART_FRAMES].loaded || !binary->parts[PART_CFI].loaded)
		return -ENOMEM;
	return (int)cfi_page(binary->cfi, &binary->frames, start, rows);
}
