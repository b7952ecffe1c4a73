// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/dwarffile.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "util/buffer.h"

#define MAX_DWARF_BYTES (1ULL << 30) /* so that any offset fits the tag of a span */
#define USUAL_COMPRESSION_RATIO 4
#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189 on */

const char *const dwarf_section_names[DWARF_SECTIONS] = {
	"info", "types",  "abbrev",   "line", "line_str", "str",      "str_offsets",
	"addr", "ranges", "rnglists", "loc",  "loclists", "cu_index",
};

/* The enum dwarf_section of .debug_KIND or .zdebug_KIND, or -1 if it is not wanted. */
static int kind_of(const char *name, unsigned int flags)
{
	const char *rest = name + (name[1] == 'z' ? 2 : 1);

	for (int i = 0; i < DWARF_SECTIONS && !strncmp(rest, "debug_", 6); i++) {
		const char *suffix = flags & DWARFFILE_SPLIT && i != DWARF_CU_INDEX ? ".dwo" : "";
		size_t length = strlen(dwarf_section_names[i]);

		if (!strncmp(rest + 6, dwarf_section_names[i], length) &&
		    !strcmp(rest + 6 + length, suffix))
			return flags & DWARFFILE_LOCATIONS ||
					       (i != DWARF_LOC && i != DWARF_LOCLISTS) ?
				       i :
				       -1;
	}
	return -1;
}

static int reserve(struct dwarffile *file, const struct binary_origin *origin, uint64_t size)
{
	if (!size || size >= MAX_DWARF_BYTES - file->size)
		return -ENOENT;
	return origin_reserve(origin, size) ? 0 : -ENOMEM;
}

/* libdeflate is three times as fast as the zlib that libelf would use. */
static bool decompress(unsigned int type, const void *packed, size_t packed_size, Elf_Data *data)
{
	struct libdeflate_decompressor *state;
	bool whole;

	if (type == COMPRESS_ZSTD)
		return ZSTD_decompress(data->d_buf, data->d_size, packed, packed_size) ==
		       data->d_size;
	state = type == ELFCOMPRESS_ZLIB ? libdeflate_alloc_decompressor() : NULL;
	whole = state && !libdeflate_zlib_decompress(state, packed, packed_size, data->d_buf,
						     data->d_size, NULL);
	libdeflate_free_decompressor(state);
	return whole;
}

/* Reads through a handle of its own, since libelf keeps the packed bytes until that is closed. */
static int unpack_section(struct dwarffile *file, const struct binary_origin *origin, int fd,
			  Elf_Scn *section, GElf_Shdr header, int kind)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Elf_Scn *source = elf_getscn(elf, elf_ndxscn(section));
	Elf_Data *packed = elf_getdata(source, NULL), *data;
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr compression;
	int ret = packed && gelf_getchdr(source, &compression) ?
			  reserve(file, origin, compression.ch_size) :
			  -ENOENT;

	header.sh_flags &= ~SHF_COMPRESSED;
	header.sh_size = 0;
	gelf_update_shdr(section, &header);
	data = ret ? NULL : elf_getdata(section, NULL);
	if (data) {
		data->d_size = compression.ch_size;
		data->d_buf = file->decompressed[kind] = malloc(data->d_size);
		if (!data->d_buf)
			ret = -ENOMEM;
		else if (!decompress(compression.ch_type, (char *)packed->d_buf + skipped,
				     packed->d_size - skipped, data))
			ret = -ENOENT;
	}
	elf_end(elf);
	return ret;
}

static int load_section(struct dwarffile *file, const struct binary_origin *origin, int fd,
			Elf_Scn *section, const GElf_Shdr *header, const char *name, int kind)
{
	int ret = reserve(file, origin, header->sh_size);
	Elf_Data *data;

	if (!ret && name[1] == 'z') {
		ret = reserve(file, origin, dwelf_scn_gnu_compressed_size(section));
		ret = ret ?: elf_compress_gnu(section, 0, 0) < 0 ? -ENOENT : 0;
	} else if (!ret && header->sh_flags & SHF_COMPRESSED) {
		ret = unpack_section(file, origin, fd, section, *header, kind);
	}
	data = ret ? NULL : elf_getdata(section, NULL);
	if (!data || !data->d_size)
		return ret ?: -ENOENT;
	file->size += data->d_size;
	file->sections[kind] = data;
	/* libdw relies on the last string being terminated. */
	if (kind == DWARF_STR || kind == DWARF_LINE_STR)
		((char *)data->d_buf)[data->d_size - 1] = '\0';
	return 0;
}

/* gcc gives each type unit a section of its own, and no linker joins those of a .dwo file. */
static bool may_repeat(int kind, unsigned int flags)
{
	return flags & DWARFFILE_SPLIT && kind <= DWARF_TYPES;
}

/* Moves the section of that kind that was loaded last to the end of @joined. */
static int append_section(struct dwarffile *file, const struct binary_origin *origin, int kind,
			  struct buffer *joined)
{
	const Elf_Data *data = file->sections[kind];

	if (!origin_reserve(origin, data->d_size) || buffer_add(joined, data->d_buf, data->d_size))
		return -ENOMEM;
	free(file->decompressed[kind]);
	file->decompressed[kind] = NULL;
	return 0;
}

static int finish_joining(struct dwarffile *file, const struct binary_origin *origin, int kind,
			  struct buffer *joined)
{
	int ret = append_section(file, origin, kind, joined);

	if (ret)
		return ret;
	file->sections[kind]->d_buf = file->decompressed[kind] = joined->bytes;
	file->sections[kind]->d_size = joined->size;
	*joined = (struct buffer){ 0 };
	return 0;
}

static int load_sections(struct dwarffile *out, const struct elffile *file,
			 const struct binary_origin *origin, unsigned int flags)
{
	struct buffer joined[DWARF_TYPES + 1] = { 0 };
	size_t names;
	int ret = elf_getshdrstrndx(out->elf, &names) ? -ENOENT : 0;

	for (Elf_Scn *section = NULL; !ret && (section = elf_nextscn(out->elf, section));) {
		const char *name;
		GElf_Shdr header;
		int kind;

		if (!gelf_getshdr(section, &header) ||
		    (elf_ndxscn(section) == names && header.sh_size != file->section_names_size)) {
			ret = -ENOENT;
			break;
		}
		name = header.sh_name < file->section_names_size ?
			       file->section_names + header.sh_name :
			       "";
		if (!strstr(name, "debug") || header.sh_type == SHT_NOBITS)
			continue;
		kind = kind_of(name, flags);
		if (kind < 0 || !header.sh_size ||
		    (out->sections[kind] && !may_repeat(kind, flags))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
			continue;
		}
		if (out->sections[kind])
			ret = append_section(out, origin, kind, &joined[kind]);
		if (!ret)
			ret = load_section(out, origin, file->fd, section, &header, name, kind);
	}
	for (int kind = 0; kind <= DWARF_TYPES; kind++) {
		if (!ret && joined[kind].size)
			ret = finish_joining(out, origin, kind, &joined[kind]);
		buffer_release(&joined[kind]);
	}
	return ret;
}

int dwarffile_load(const struct elffile *file, const struct binary_origin *origin,
		   unsigned int flags, struct dwarffile *out)
{
	int ret;

	errno = 0;
	out->elf = elffile_check(file) ? NULL : elf_begin(file->fd, ELF_C_READ, NULL);
	ret = load_sections(out, file, origin, flags) ?: elffile_check(file);
	if (!ret && !(flags & DWARFFILE_SPLIT))
		out->dwarf = dwarf_begin_elf(out->elf, DWARF_C_READ, NULL);
	if (out->dwarf || (!ret && flags & DWARFFILE_SPLIT))
		return elf_cntl(out->elf, ELF_C_FDDONE);
	ret = ret == -ENOMEM || errno == ENOMEM ? -ENOMEM : -ENOENT;
	dwarffile_clear(out);
	return ret;
}

int dwarffile_reopen(struct dwarffile *file)
{
	Dwarf *fresh = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	if (!fresh)
		return -ENOMEM;
	dwarf_end(file->dwarf);
	file->dwarf = fresh;
	return 0;
}

uint64_t dwarffile_estimate(const struct elffile *file)
{
	uint64_t bytes = 0;

	for (const Elf64_Shdr *at = file->sections; at < file->sections + file->section_count;
	     at++) {
		const char *name = at->sh_name < file->section_names_size ?
					   file->section_names + at->sh_name :
					   "";

		if (at->sh_type != SHT_NOBITS && strstr(name, "debug") && kind_of(name, 0) >= 0)
			bytes += MIN(at->sh_size, MAX_DWARF_BYTES) *
				 (at->sh_flags & SHF_COMPRESSED || name[1] == 'z' ?
					  USUAL_COMPRESSION_RATIO :
					  1);
	}
	return bytes;
}

void dwarffile_clear(struct dwarffile *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	for (size_t i = 0; i < DWARF_SECTIONS; i++)
		free(file->decompressed[i]);
	*file = (struct dwarffile){ 0 };
}
