// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/source_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define MAX_SOURCE_BYTES (32U << 20) /* of all files together */
#define LINES_PER_MARK 64
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_file {
	char *bytes; /* NULL if it cannot be read */
	size_t size;
	uint32_t *marks; /* the offsets of lines 1, 1 + LINES_PER_MARK and so on */
	size_t lines;
	int64_t object;
	char path[];
};

struct source_name {
	int64_t object;
	const char *path;
};

static void file_free(void *item)
{
	struct source_file *file = item;

	free(file->bytes);
	free(file->marks);
	free(file);
}

static size_t line_end(const struct source_file *file, size_t offset)
{
	const char *newline = memchr(file->bytes + offset, '\n', file->size - offset);

	return newline ? (size_t)(newline - file->bytes) : file->size;
}

static int file_read(struct source_file *file, int fd, size_t room)
{
	struct stat status;
	size_t offset;

	if (fstat(fd, &status) || !status.st_size || (uint64_t)status.st_size > room)
		return 0;
	file->bytes = malloc(status.st_size);
	file->marks = calloc(status.st_size / LINES_PER_MARK + 1, sizeof(*file->marks));
	if (!file->bytes || !file->marks)
		return -ENOMEM;
	for (ssize_t got = 1; got > 0; file->size += MAX(got, 0))
		got = read(fd, file->bytes + file->size, status.st_size - file->size);
	offset = file->size >= 3 && !memcmp(file->bytes, BYTE_ORDER_MARK, 3) ? 3 : 0;
	for (; offset < file->size; offset = line_end(file, offset) + 1, file->lines++)
		if (file->lines % LINES_PER_MARK == 0)
			file->marks[file->lines / LINES_PER_MARK] = offset;
	return 0;
}

static bool has_name(const void *item, const void *key)
{
	const struct source_file *file = item;
	const struct source_name *name = key;

	return file->object == name->object && !strcmp(file->path, name->path);
}

static struct source_file *file_get(struct sources *sources, struct source_name name)
{
	size_t size = strlen(name.path) + 1;
	uint64_t hash = hash_bytes(name.path, size, name.object);
	struct source_file *file = hashset_find(&sources->files, hash, has_name, &name);
	int fd, ret = 0;

	if (file)
		return file;
	file = calloc(1, sizeof(*file) + size);
	if (!file)
		return NULL;
	file->object = name.object;
	memcpy(file->path, name.path, size);
	fd = resolver_open_source(sources->resolver, name.object, file->path, sources->deadline);
	if (fd >= 0) {
		ret = file_read(file, fd, MAX_SOURCE_BYTES - sources->bytes);
		close(fd);
	}
	if (ret || hashset_add(&sources->files, hash, file)) {
		file_free(file);
		return NULL;
	}
	sources->bytes += file->size;
	return file;
}

int sources_line(struct sources *sources, int64_t object, const char *path, unsigned int number,
		 char text[MAX_SOURCE_LINE])
{
	const struct source_file *file = file_get(sources, (struct source_name){ object, path });
	char raw[MAX_SOURCE_LINE];
	size_t at, end, used = 0;

	if (!file)
		return -ENOMEM;
	text[0] = '\0';
	if (!number || number > file->lines)
		return 0;
	at = file->marks[(number - 1) / LINES_PER_MARK];
	for (unsigned int skip = (number - 1) % LINES_PER_MARK; skip; skip--)
		at = line_end(file, at) + 1;
	for (end = MIN(at + sizeof(raw) - 1, file->size); at < end && file->bytes[at] != '\n'; at++)
		if (used || !isblank((unsigned char)file->bytes[at]))
			raw[used++] = file->bytes[at] == '\t' ? ' ' : file->bytes[at];
	while (used && isspace((unsigned char)raw[used - 1]))
		used--;
	raw[used] = '\0';
	text_escape(raw, TEXT_MESSAGE, text, MAX_SOURCE_LINE);
	return 0;
}

void sources_release(struct sources *sources)
{
	hashset_clear(&sources->files, file_free);
}
