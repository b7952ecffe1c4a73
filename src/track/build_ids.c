// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/build_ids.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "track/files.h"
#include "track/safe_open.h"

struct build_id build_id_of(const uint8_t *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, MAX_BUILD_ID) };

	if (size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

void build_id_hex(const struct build_id *id, char hex[2 * MAX_BUILD_ID + 1])
{
	*hex = '\0';
	for (size_t i = 0; i < id->size; i++)
		sprintf(hex + 2 * i, "%02x", id->bytes[i]);
}

struct build_id build_id_parse(const char *hex)
{
	size_t length = strspn(hex, "0123456789abcdef");
	struct build_id id = { .size = hex[length] || length % 2 ? 0 :
								   MIN(length / 2, MAX_BUILD_ID) };

	for (size_t i = 0; i < id.size; i++)
		id.bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return id;
}

static uint64_t hash_path(const char *path)
{
	return hash_bytes(path, path_length(path), 0);
}

void build_ids_add(struct build_ids *ids, const struct sideband *record)
{
	struct build_id id = build_id_of(record->mapping.build_id, record->mapping.build_id_size);
	struct build_id *known;

	if (!id.size)
		return;
	known = hashset_get(&ids->by_path, hash_path(raw_bytes(record->name)), NULL, NULL,
			    sizeof(*known));
	if (!known)
		ids->incomplete = true;
	else if (!known->size)
		*known = id;
	else
		known->ambiguous |= !build_id_equal(known, &id);
}

struct build_id build_ids_find(const struct build_ids *ids, const char *path)
{
	const struct build_id *id = hashset_find(&ids->by_path, hash_path(path), NULL, NULL);

	return id ? *id : (struct build_id){ .ambiguous = ids->incomplete };
}

void build_ids_clear(struct build_ids *ids)
{
	hashset_clear(&ids->by_path, free);
}

int build_id_open_cached(const struct build_id *id, const char *entry)
{
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	char hex[2 * MAX_BUILD_ID + 1], link[PATH_MAX];
	int fd;

	if (!id->size || id->ambiguous || (!cache && !home))
		return -ENOENT;
	build_id_hex(id, hex);
	snprintf(link, sizeof(link), "%s%s/.build-id/%.2s/%s", cache ?: home,
		 cache ? "" : "/.debug", hex, hex + 2);
	fd = safe_open_trusted("%s/%s", link, entry);
	/* Before Linux 4.8, perf linked to the file itself. */
	return fd == -ENOTDIR ? safe_open_trusted("%s", link) : fd;
}

struct build_id build_id_of_kernel(void)
{
	int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	Elf64_Nhdr note;
	ssize_t size;

	if (fd < 0)
		return (struct build_id){ 0 };
	size = read(fd, notes, sizeof(notes));
	close(fd);
	for (ssize_t at = 0; at + (ssize_t)sizeof(note) <= size;) {
		ssize_t name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = name + roundup((ssize_t)note.n_namesz, 4);
		at = value + roundup((ssize_t)note.n_descsz, 4);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(notes + name, ELF_NOTE_GNU, 4))
			return build_id_of(notes + value, note.n_descsz);
	}
	return (struct build_id){ 0 };
}
