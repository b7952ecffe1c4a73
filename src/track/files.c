// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/files.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/key.h"
#include "util/text.h"

/* A program that is run again and again keeps its symbols from one run to the next. */
#define IDLE_NS (5 * NS_PER_SECOND)
#define DELETED " (deleted)"

/* By how the kernel's name for the mapping starts. */
static const struct pseudo_file {
	const char *prefix;
	enum file_kind kind;
	const char *name; /* NULL keeps the kernel's */
} pseudo_files[] = {
	{ "//anon", FILE_ANON, "[anon]" },
	{ "/anon_hugepage", FILE_ANON, "[anon]" },
	{ "[anon:", FILE_ANON, "[anon]" },
	{ "[heap]", FILE_ANON, "[heap]" },
	{ "[stack", FILE_ANON, "[stack]" },
	{ "/dev/zero", FILE_SHM, "[shm]" },
	{ "/SYSV", FILE_SHM, "[shm]" },
	{ "[anon_shmem:", FILE_SHM, "[shm]" },
	{ "[vdso]", FILE_VDSO, NULL },
	{ "//toolong", FILE_REGULAR, NAME_UNKNOWN },
	{ "//enomem", FILE_REGULAR, NAME_UNKNOWN },
	{ "/", FILE_REGULAR, NULL },
	{ "", FILE_SPECIAL, NULL },
};

struct lookup {
	const char *path;
	size_t length;
	const struct file_id *id;
};

size_t path_length(const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	return length > mark && !strcmp(path + length - mark, DELETED) ? length - mark : length;
}

static bool matches(const void *item, const void *key)
{
	const struct file *file = item;
	const struct lookup *lookup = key;

	return !file->superseded && !memcmp(&file->id, lookup->id, sizeof(file->id)) &&
	       !strncmp(file->path, lookup->path, lookup->length) && !file->path[lookup->length];
}

static struct file *file_new(const struct lookup *lookup)
{
	const struct pseudo_file *pseudo = pseudo_files;
	char path[PATH_MAX], name[4 * NAME_MAX + 1];
	struct file *file;
	const char *shown;
	size_t name_size;

	memcpy(path, lookup->path, lookup->length);
	path[lookup->length] = '\0';
	while (strncmp(path, pseudo->prefix, strlen(pseudo->prefix)))
		pseudo++;
	shown = pseudo->name ?: basename(path);
	text_escape(*shown ? shown : NAME_UNKNOWN, TEXT_NAME, name, sizeof(name));
	name_size = strlen(name) + 1;
	file = calloc(1, sizeof(*file) + lookup->length + 1 + name_size);
	if (!file)
		return NULL;
	memcpy(file->path, path, lookup->length);
	file->name = memcpy(file->path + lookup->length + 1, name, name_size);
	file->kind = pseudo->kind;
	file->id = *lookup->id;
	file->handle = -1;
	return file;
}

struct file *files_get(struct files *files, const char *path, const struct file_id *id,
		       uint64_t time)
{
	struct lookup lookup = { path, MIN(path_length(path), PATH_MAX - 1), id };
	uint64_t hash = hash_bytes(path, lookup.length, hash_bytes(id, sizeof(*id), 0));
	struct file *file = hashset_find(&files->set, hash, matches, &lookup);

	if (!file) {
		file = file_new(&lookup);
		if (!file || hashset_add(&files->set, hash, file)) {
			free(file);
			return NULL;
		}
		file->mapped = time;
	}
	file->idle_since = 0;
	return file;
}

void files_hold(struct files *files, struct file *file, int handle)
{
	if (file->handle >= 0) {
		close(file->handle);
		file->handle = -1;
		files->handles--;
	}
	if (handle < 0)
		return;
	if (files->handles >= files->max_handles) {
		close(handle);
		return;
	}
	file->handle = handle;
	files->handles++;
}

static void file_free(void *item)
{
	struct file *file = item;

	if (file->handle >= 0)
		close(file->handle);
	object_put(file->object);
	free(file);
}

struct sweep {
	struct files *files;
	uint64_t time;
};

static bool keep_file(void *item, void *ctx)
{
	const struct sweep *sweep = ctx;
	struct files *files = sweep->files;
	struct file *file = item;

	/* Half of the handles are left for the programs that have yet to start. */
	if (files->handles > files->max_handles / 2)
		files_hold(files, file, -1);
	if (file->refs || (file->object && files->set.count < files->keep_sampled))
		return true;
	if (!file->idle_since)
		file->idle_since = sweep->time;
	if ((file->object || file->handle >= 0) && sweep->time - file->idle_since < IDLE_NS)
		return true;
	files_hold(files, file, -1);
	file_free(file);
	return false;
}

void files_settle(struct files *files, uint64_t time)
{
	struct sweep sweep = { files, time };

	hashset_filter(&files->set, keep_file, &sweep);
}

void files_clear(struct files *files)
{
	hashset_clear(&files->set, file_free);
	files->handles = 0;
}
