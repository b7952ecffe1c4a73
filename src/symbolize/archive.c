// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/archive.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define MAX_MEMBER_BYTES (64 << 20)

/* Section headers come last. 0 if no ELF file starts at @offset. */
static uint64_t size_at(int fd, uint64_t offset)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), offset) != sizeof(header) ||
	    memcmp(&header, ELFMAG, SELFMAG))
		return 0;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
		return header.wide.e_shoff + header.wide.e_shnum * sizeof(Elf64_Shdr);
	return header.narrow.e_shoff + header.narrow.e_shnum * sizeof(Elf32_Shdr);
}

static int read_bytes(int fd, const struct binary_origin *origin, uint64_t *base,
		      struct elffile **out)
{
	uint64_t size, back = 0;
	uint8_t *bytes;

	/* Only what starts at a page can be mapped. */
	while (!(size = size_at(fd, origin->member - back)) &&
	       back + PAGE_BYTES < MIN(origin->member, MAX_MEMBER_BYTES))
		back += PAGE_BYTES;
	if (size <= back || size > MAX_MEMBER_BYTES)
		return -ENOEXEC;
	*base = origin->member - back;
	bytes = origin_reserve(origin, size) ? malloc(size) : NULL;
	if (!bytes)
		return -ENOMEM;
	if (pread(fd, bytes, size, *base) == (ssize_t)size)
		return elffile_from_memory(bytes, size, out);
	free(bytes);
	return -ENOEXEC;
}

int archive_read_elf(int fd, const struct binary_origin *origin, uint64_t *base,
		     struct elffile **out)
{
	int ret = read_bytes(fd, origin, base, out);

	close(fd);
	return ret;
}
