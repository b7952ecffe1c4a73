// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * libdw joins a split unit to its skeleton only if it can open the .dwo file by itself, and knows
 * no packages. So it is shown a view: an ELF file in memory whose sections are the unit's own,
 * and the unit's part of those that stay with the skeleton. The one thing that a view cannot hold
 * is the skeleton's base address, which libdw then takes for 0. All the addresses in the view are
 * therefore made relative to that base.
 */
#include "symbolize/split_unit.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_BYTES 32
#define INDEX_HEADER_BYTES 16
#define MAX_INDEX_COLUMNS 8

struct dwarf_slice {
	uint8_t *bytes;
	uint64_t size;
};

/* Section 0 is none, as ELF demands, and the last has the names. */
struct view_image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[DWARF_SECTIONS + 2];
	char names[DWARF_SECTIONS + 1][NAME_BYTES];
};

/* DWARF 4, which Rust writes, has .debug_ranges, and has .debug_addr only if it is split. */
bool split_units_likely(const struct elffile *file)
{
	return elffile_section(file, ".debug_addr") &&
	       (elffile_section(file, ".debug_ranges") ||
		elffile_section(file, ".debug_gnu_pubnames") ||
		elffile_section(file, ".gdb_index") ||
		section_region(elffile_section(file, ".debug_info")).size <
			section_region(elffile_section(file, ".debug_line")).size);
}

static struct dwarf_slice slice_of(const Elf_Data *data, uint64_t offset, uint64_t size)
{
	if (!data || offset >= data->d_size)
		return (struct dwarf_slice){ 0 };
	return (struct dwarf_slice){ (uint8_t *)data->d_buf + offset,
				     MIN(size, data->d_size - offset) };
}

/* Narrows @slices to the unit's rows in the package's index. */
static int find_in_package(const struct dwarffile *package, uint64_t id, struct dwarf_slice *slices)
{
	/* By DW_SECT_ number, in GNU's version 2 and in version 5. 0 is a column to skip. */
	static const uint8_t kinds[2][MAX_INDEX_COLUMNS + 1] = {
		{ [1] = 1 + DWARF_INFO,
		  [3] = 1 + DWARF_ABBREV,
		  [5] = 1 + DWARF_LOC,
		  [6] = 1 + DWARF_STR_OFFSETS },
		{ [1] = 1 + DWARF_INFO,
		  [3] = 1 + DWARF_ABBREV,
		  [5] = 1 + DWARF_LOCLISTS,
		  [6] = 1 + DWARF_STR_OFFSETS,
		  [8] = 1 + DWARF_RNGLISTS },
	};
	struct dwarf_slice index = slice_of(package->sections[DWARF_CU_INDEX], 0, UINT64_MAX);
	uint64_t columns, units, slots, row = 0;
	const uint8_t *ids, *table;

	if (index.size < INDEX_HEADER_BYTES)
		return -ENOENT;
	columns = load_number(index.bytes + 4, 4);
	units = load_number(index.bytes + 8, 4);
	slots = load_number(index.bytes + 12, 4);
	if (columns > MAX_INDEX_COLUMNS ||
	    INDEX_HEADER_BYTES + 12 * slots + 4 * columns * (1 + 2 * units) > index.size)
		return -ENOENT;
	ids = index.bytes + INDEX_HEADER_BYTES;
	table = ids + 12 * slots;
	for (uint64_t slot = 0; !row && slot < slots; slot++)
		if (load_number(ids + 8 * slot, 8) == id)
			row = load_number(ids + 8 * slots + 4 * slot, 4);
	if (!row || row > units)
		return -ENOENT;
	slices[DWARF_STR] = slice_of(package->sections[DWARF_STR], 0, UINT64_MAX);
	for (const uint8_t *column = table; column < table + 4 * columns; column += 4) {
		uint64_t number = load_number(column, 4);
		int kind =
			number <= MAX_INDEX_COLUMNS ? kinds[index.bytes[0] == 5][number] - 1 : -1;

		if (kind >= 0)
			slices[kind] = slice_of(
				package->sections[kind], load_number(column + 4 * columns * row, 4),
				load_number(column + 4 * columns * (units + row), 4));
	}
	return 0;
}

static int load_file(const struct split_files *files, const char *path, struct dwarffile *out)
{
	const struct binary_origin *origin = files->origin;
	int fd = origin->open ? origin->open(origin->ctx, path) : -ENOENT;
	struct elffile *file = NULL;
	int ret = fd < 0 ? fd : elffile_new(fd, &file);

	ret = ret ?: dwarffile_load(file, origin, files->flags | DWARFFILE_SPLIT, out);
	elffile_free(file);
	return ret;
}

/* DWARF 5 gave numbers of its own to the attributes of GNU's extension. */
static Dwarf_Attribute *either(Dwarf_Die *die, int standard, int gnu, Dwarf_Attribute *attribute)
{
	return dwarf_attr(die, standard, attribute) ?: dwarf_attr(die, gnu, attribute);
}

/* Adds the sections that stay with the skeleton. A table of DWARF 5 has its length before it. */
static int add_skeleton(const struct split_files *files, Dwarf_Die *skeleton,
			struct dwarf_slice *slices, struct split_unit *unit)
{
	Elf_Data *const *sections = files->skeletons->sections;
	struct dwarf_slice *addresses = &slices[DWARF_ADDR];
	Dwarf_Word base = 0, ranges = 0;
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	uint8_t width;

	if (dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, NULL, &width, NULL) ||
	    (width != 4 && width != 8))
		return -ENOENT;
	dwarf_formudata(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute), &base);
	dwarf_formudata(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute), &ranges);
	slices[DWARF_RANGES] = slice_of(sections[DWARF_RANGES], ranges, UINT64_MAX);
	*addresses = slice_of(sections[DWARF_ADDR], base, UINT64_MAX);
	if (dwarf_lowpc(skeleton, &unit->bias) || !unit->bias || !addresses->size)
		return 0;
	/* Before that, the bound is that each address takes a byte or more to refer to. */
	addresses->size = MIN(addresses->size,
			      version >= 5 && base >= 8 ?
				      load_number(addresses->bytes - 8, 4) :
				      width * (slices[DWARF_INFO].size + slices[DWARF_LOC].size));
	unit->addresses = origin_reserve(files->origin, addresses->size) ?
				  calloc(1, addresses->size + 1) :
				  NULL;
	if (!unit->addresses)
		return -ENOMEM;
	for (uint64_t at = 0; at + width <= addresses->size; at += width)
		memcpy(unit->addresses + at,
		       &(uint64_t){ load_number(addresses->bytes + at, width) - unit->bias },
		       width);
	addresses->bytes = unit->addresses;
	return 0;
}

static int open_view(const struct dwarf_slice *slices, struct split_unit *unit)
{
	struct view_image *image = unit->image = calloc(1, sizeof(*image));
	const size_t names_at = offsetof(struct view_image, names);

	if (!image)
		return -ENOMEM;
	image->header =
		(Elf64_Ehdr){ { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			      .e_version = EV_CURRENT,
			      .e_shoff = offsetof(struct view_image, sections),
			      .e_shentsize = sizeof(Elf64_Shdr),
			      .e_shnum = DWARF_SECTIONS + 2,
			      .e_shstrndx = DWARF_SECTIONS + 1 };
	image->sections[DWARF_SECTIONS + 1] = (Elf64_Shdr){ 0, SHT_STRTAB, .sh_offset = names_at,
							    .sh_size = sizeof(image->names) };
	for (int i = 1; i <= DWARF_SECTIONS; i++) {
		snprintf(image->names[i], NAME_BYTES, ".debug_%s.dwo", dwarf_section_names[i - 1]);
		image->sections[i] = (Elf64_Shdr){ i * NAME_BYTES,
						   slices[i - 1].size ? SHT_PROGBITS : SHT_NOBITS,
						   .sh_offset = names_at, .sh_size = 1 };
	}
	unit->view.elf = elf_memory((char *)image, sizeof(*image));
	for (int i = 0; i < DWARF_SECTIONS; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(unit->view.elf, i + 1), NULL);

		if (!data)
			return -ENOMEM;
		data->d_buf = slices[i].bytes;
		data->d_size = slices[i].size;
	}
	unit->view.dwarf = dwarf_begin_elf(unit->view.elf, DWARF_C_READ, NULL);
	return unit->view.dwarf ? 0 : -ENOENT;
}

/* The id ties the halves together, so the file of another build is never taken. */
static int find_unit(uint64_t id, struct split_unit *unit)
{
	Dwarf_CU *cu = NULL;
	uint64_t found;
	uint8_t type;

	while (!dwarf_get_units(unit->view.dwarf, cu, &cu, NULL, &type, &unit->die, NULL))
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &found, NULL, NULL) && found == id)
			return 0;
	return -ENOENT;
}

/* From the .dwo file at @path, or from the package if that is NULL. */
static int try_file(struct split_files *files, Dwarf_Die *skeleton, const char *path,
		    struct split_unit **out)
{
	struct split_unit *unit = calloc(1, sizeof(*unit));
	struct dwarf_slice slices[DWARF_SECTIONS] = { 0 };
	uint64_t id = 0;
	int ret;

	if (!unit)
		return -ENOMEM;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	ret = path ? load_file(files, path, &unit->dwo) :
		     find_in_package(&files->package, id, slices);
	for (int i = 0; path && i < DWARF_CU_INDEX; i++)
		slices[i] = slice_of(unit->dwo.sections[i], 0, UINT64_MAX);
	ret = ret						  ?:
		      add_skeleton(files, skeleton, slices, unit) ?:
		      open_view(slices, unit)			  ?:
								    find_unit(id, unit);
	if (ret)
		split_unit_free(unit);
	else
		*out = unit;
	return !ret || ret == -ENOMEM ? ret : -ENOENT;
}

const char *split_unit_name(Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
}

int split_unit_new(struct split_files *files, Dwarf_Die *skeleton, struct split_unit **out)
{
	const char *binary = files->origin->path ?: "", *name = split_unit_name(skeleton), *folder;
	int length = basename(binary) - binary, ret;
	Dwarf_Attribute attribute;
	char paths[3][PATH_MAX];

	if (!name)
		return -ENOENT;
	if (!files->package.elf && !files->has_no_package) {
		snprintf(paths[0], PATH_MAX, "%s.dwp", binary);
		ret = load_file(files, paths[0], &files->package);
		files->has_no_package = ret && ret != -ENOMEM;
	}
	/* Where it was built, and then beside the binary, in case they were moved together. */
	folder = name[0] == '/' ?
			 NULL :
			 dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
	snprintf(paths[0], PATH_MAX, "%s/%s", folder ?: "", name);
	snprintf(paths[1], PATH_MAX, "%.*s%s", length, binary, name);
	snprintf(paths[2], PATH_MAX, "%.*s%s", length, binary, basename(name));
	ret = try_file(files, skeleton, NULL, out);
	for (size_t i = 0; ret == -ENOENT && i < ARRAY_SIZE(paths); i++)
		ret = try_file(files, skeleton, paths[i], out);
	return ret == -ENOENT && !files->package.elf && !files->has_no_package ? -ENOMEM : ret;
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarffile_clear(&unit->view);
	dwarffile_clear(&unit->dwo);
	free(unit->image);
	free(unit->addresses);
	free(unit);
}
