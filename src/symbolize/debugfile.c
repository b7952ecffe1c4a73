// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/debugfile.h"

#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_CHECKSUMMED (512 << 20)
#define MAX_EMBEDDED (64 << 20)
#define USUAL_XZ_RATIO 8
#define MAX_XZ_MEMORY (80 << 20) /* xz -9 asks for 65 MiB, and touches no more than it writes */

/* What proves a candidate to be the right file: a build id if both have one, else a checksum. */
struct debug_identity {
	const uint8_t *build_id;
	size_t build_id_size;
	bool has_crc;
	uint32_t crc;
};

static bool has_crc(const struct elffile *file, uint32_t wanted)
{
	struct elf_window window;
	uint32_t crc = 0;

	window_init(&window, file, (struct region){ .size = file->size });
	for (uint64_t at = 0; at < file->size; at += WINDOW_BYTES) {
		size_t size = MIN(WINDOW_BYTES, file->size - at);
		const uint8_t *bytes = window_at(&window, at, size);

		if (!bytes)
			return false;
		crc = crc32(crc, bytes, size);
	}
	return crc == wanted;
}

static bool verify(const struct elffile *file, const struct debug_identity *identity)
{
	/* A debuglink may bear the stripped file's own name, and so lead back to it. */
	if (!elffile_section_of_type(file, SHT_SYMTAB) && !elffile_section(file, ".debug_info") &&
	    !elffile_section(file, ".debug_str"))
		return false;
	if (identity->build_id_size && file->build_id_size)
		return identity->build_id_size == file->build_id_size &&
		       !memcmp(identity->build_id, file->build_id, file->build_id_size);
	return identity->has_crc && file->size <= MAX_CHECKSUMMED && has_crc(file, identity->crc);
}

static int try_path(const struct binary_origin *origin, const char *path,
		    const struct debug_identity *identity, struct elffile **out)
{
	int fd = origin->open ? origin->open(origin->ctx, path) : -ENOENT;
	struct elffile *file;
	int ret = fd < 0 ? fd : elffile_new(fd, &file);

	if (ret)
		return ret == -ENOMEM ? ret : -ENOENT;
	ret = verify(file, identity) ? 0 : -ENOENT;
	if (ret)
		elffile_free(file);
	else
		*out = file;
	return ret;
}

static int try_build_id(const struct binary_origin *origin, const struct debug_identity *identity,
			struct elffile **out)
{
	char hex[2 * LONGEST_BUILD_ID + 1], path[PATH_MAX];

	if (identity->build_id_size < 2 || identity->build_id_size > LONGEST_BUILD_ID)
		return -ENOENT;
	for (size_t i = 0; i < identity->build_id_size; i++)
		sprintf(hex + 2 * i, "%02x", identity->build_id[i]);
	snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2);
	return try_path(origin, path, identity, out);
}

/* A link section holds a name and then a proof. Returns the section's size, or 0. */
static size_t read_link(const struct elffile *file, const char *name, char link[PATH_MAX])
{
	const Elf64_Shdr *section = elffile_section(file, name);

	if (!section || section->sh_size > PATH_MAX ||
	    elffile_read(file, section->sh_offset, link, section->sh_size) ||
	    !memchr(link, 0, section->sh_size))
		return 0;
	return section->sh_size;
}

static int try_debuglink(const struct elffile *file, const struct binary_origin *origin,
			 struct debug_identity identity, struct elffile **out)
{
	/* The places that gdb looks in: before and after the file's own folder. */
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	const char *slash = origin->path ? strrchr(origin->path, '/') : NULL;
	char link[PATH_MAX], path[PATH_MAX];
	size_t size = read_link(file, ".gnu_debuglink", link), crc_at;
	int ret = -ENOENT;

	if (!slash || !size || strchr(link, '/'))
		return -ENOENT;
	crc_at = roundup(strlen(link) + 1, 4);
	identity.has_crc = crc_at + 4 <= size;
	identity.crc = identity.has_crc ? load_number(link + crc_at, 4) : 0;
	for (size_t i = 0; ret == -ENOENT && i < ARRAY_SIZE(places); i++)
		if (snprintf(path, sizeof(path), "%s%.*s/%s%s", places[i][0],
			     (int)(slash - origin->path), origin->path, places[i][1],
			     link) < (int)sizeof(path))
			ret = try_path(origin, path, &identity, out);
	return ret;
}

int debugfile_separate(const struct elffile *file, const struct binary_origin *origin,
		       struct elffile **out)
{
	struct debug_identity identity = { file->build_id, file->build_id_size };
	int ret = try_build_id(origin, &identity, out);

	return ret == -ENOENT ? try_debuglink(file, origin, identity, out) : ret;
}

int debugfile_shared(const struct elffile *file, const struct binary_origin *origin,
		     struct elffile **out)
{
	const char *slash = origin->path ? strrchr(origin->path, '/') : NULL;
	char link[PATH_MAX], path[PATH_MAX];
	size_t size = read_link(file, ".gnu_debugaltlink", link);
	struct debug_identity identity = { 0 };
	int ret;

	if (!size)
		return -ENOENT;
	identity.build_id = (uint8_t *)link + strlen(link) + 1;
	identity.build_id_size = size - strlen(link) - 1;
	ret = try_build_id(origin, &identity, out);
	if (ret != -ENOENT)
		return ret;
	if (link[0] == '/')
		return try_path(origin, link, &identity, out);
	if (!slash || snprintf(path, sizeof(path), "%.*s/%s", (int)(slash - origin->path),
			       origin->path, link) >= (int)sizeof(path))
		return -ENOENT;
	return try_path(origin, path, &identity, out);
}

/* -ENOSPC if the output takes more than @room bytes. */
static int decompress(const uint8_t *input, size_t input_size, size_t room, struct elffile **out)
{
	uint64_t limit = MAX_XZ_MEMORY;
	uint8_t *bytes = malloc(room);
	size_t used = 0, size = 0;
	lzma_ret ret = bytes ? lzma_stream_buffer_decode(&limit, 0, NULL, input, &used, input_size,
							 bytes, &size, room) :
			       LZMA_MEM_ERROR;

	if (ret == LZMA_OK && size)
		return elffile_from_memory(realloc(bytes, size) ?: bytes, size, out);
	free(bytes);
	return ret == LZMA_BUF_ERROR ? -ENOSPC : ret == LZMA_MEM_ERROR ? -ENOMEM : -ENOENT;
}

int debugfile_embedded(const struct elffile *file, const struct binary_origin *origin,
		       struct elffile **out)
{
	struct region stored = section_region(elffile_section(file, ".gnu_debugdata"));
	uint8_t *input;
	int ret;

	if (!stored.size || stored.size > MAX_EMBEDDED)
		return -ENOENT;
	input = origin_reserve(origin, stored.size) ? malloc(stored.size) : NULL;
	ret = input ? elffile_read(file, stored.offset, input, stored.size) ?: -ENOSPC : -ENOMEM;
	for (size_t room = 0; ret == -ENOSPC && room < MAX_EMBEDDED;) {
		room = MIN(2 * room ?: USUAL_XZ_RATIO * stored.size, MAX_EMBEDDED);
		/* The decoder's dictionary holds a second copy meanwhile. */
		ret = origin_reserve(origin, 2 * room) ? decompress(input, stored.size, room, out) :
							 -ENOMEM;
	}
	free(input);
	return !ret || ret == -ENOMEM ? ret : -ENOENT;
}
