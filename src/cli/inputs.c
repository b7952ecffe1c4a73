// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/inputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/perfdata/perfdata.h"
#include "util/array.h"
#include "util/hashset.h"

/* What --rotate-size and logrotate put behind a name: a number or a date, perhaps compressed. */
#define ROTATED_SUFFIX "[-.][0-9]*([-0-9])?(.gz|.xz|.zst|.bz2)"

static uint64_t identity(const struct stat *status)
{
	return hash_bytes(&status->st_ino, sizeof(status->st_ino), status->st_dev);
}

static bool has_file(const struct hashset *files, const struct stat *status)
{
	return hashset_find(files, identity(status), NULL, NULL);
}

bool is_recording(const char *folder, const char *name)
{
	char path[PATH_MAX + NAME_MAX], head[PERFDATA_MAGIC_BYTES];
	struct stat status;
	bool recorded;
	int fd;

	snprintf(path, sizeof(path), "%s%s", folder, name);
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	recorded = read(fd, head, sizeof(head)) == sizeof(head) &&
		   perfdata_recognise(head, sizeof(head));
	close(fd);
	return recorded;
}

static int add_input(struct inputs *inputs, const char *path, bool found)
{
	char *copy = strdup(path);

	if (!copy ||
	    array_reserve(&inputs->at, &inputs->capacity, inputs->count + 1, sizeof(*inputs->at))) {
		free(copy);
		return -ENOMEM;
	}
	inputs->at[inputs->count++] = (struct input){ copy, found };
	return 0;
}

static int by_version(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Returns 1 for a folder to enter. Links may lead to a file twice, so @visited remembers each. */
static int add_found(struct inputs *inputs, struct hashset *visited, const FTSENT *entry)
{
	bool folder = entry->fts_info == FTS_D;
	int known;

	if (entry->fts_level && entry->fts_name[0] == '.')
		return 0;
	if (entry->fts_errno || entry->fts_info == FTS_SLNONE) {
		if (!entry->fts_level)
			return -entry->fts_errno;
		notice("warning: skipped %s: %s", entry->fts_path,
		       strerror(entry->fts_errno ?: ENOENT));
		return 0;
	}
	known = folder || entry->fts_info == FTS_F ?
			hashset_mark(visited, identity(entry->fts_statp)) :
			1;
	if (known)
		return MIN(known, 0);
	return folder && !is_recording(entry->fts_path, "/data") ?
		       1 :
		       add_input(inputs, entry->fts_path, true);
}

/* Links are followed, as /var/log/containers holds nothing else. */
static int add_folder(struct inputs *inputs, char *folder)
{
	FTS *walk = fts_open((char *[]){ folder, NULL }, FTS_LOGICAL, by_version);
	struct hashset visited = { 0 };
	FTSENT *entry;
	int result = 0;

	if (!walk)
		return -errno;
	while (result >= 0 && (entry = fts_read(walk)))
		if (!(result = add_found(inputs, &visited, entry)))
			fts_set(walk, entry, FTS_SKIP);
	result = result < 0 ? result : -errno;
	hashset_clear(&visited, NULL);
	fts_close(walk);
	return result;
}

int input_fail(const char *name, int code, struct error *err)
{
	return fail(err, code, "cannot read %s: %s%s", name, strerror(-code),
		    code == -EACCES ? "; ask its owner for access, or use sudo" : "");
}

int inputs_list(struct inputs *inputs, char *const *paths, size_t count, struct error *err)
{
	for (char *const *path = paths; path < paths + count; path++) {
		size_t before = inputs->count;
		struct stat status;
		bool folder = strcmp(*path, "-") && !stat(*path, &status) &&
			      S_ISDIR(status.st_mode) && !is_recording(*path, "/data");
		int result = folder ? add_folder(inputs, *path) : add_input(inputs, *path, false);

		if (result)
			return input_fail(*path, result, err);
		if (inputs->count == before)
			notice("warning: the directory %s holds no file", *path);
	}
	return 0;
}

void inputs_release(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free(inputs->at[i].path);
	free(inputs->at);
}

/* Whether @path is not among the files @named, while the log that it was rotated from is. */
static bool was_missed(const struct hashset *named, char *path)
{
	struct stat status;
	char *suffix = strrchr(path, '/') + 1;

	while (*++suffix && fnmatch(ROTATED_SUFFIX, suffix, FNM_EXTMATCH))
		;
	if (!*suffix || stat(path, &status) || !S_ISREG(status.st_mode) || has_file(named, &status))
		return false;
	*suffix = '\0';
	return !stat(path, &status) && S_ISREG(status.st_mode) && has_file(named, &status) &&
	       !is_recording(path, "");
}

static size_t count_missed(const struct hashset *named, const char *folder)
{
	DIR *dir = opendir(folder);
	const struct dirent *entry;
	size_t missed = 0;

	while (dir && (entry = readdir(dir))) {
		char path[PATH_MAX + NAME_MAX + 2];

		snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
		missed += was_missed(named, path);
	}
	if (dir)
		closedir(dir);
	return missed;
}

void inputs_hint_rotated(char *const *paths, size_t count)
{
	struct hashset named = { 0 };
	char example[PATH_MAX] = "";
	struct stat status;
	size_t missed = 0;
	int result = 0;

	for (size_t i = 0; i < count && result >= 0; i++)
		if (!stat(paths[i], &status))
			result = hashset_mark(&named, identity(&status));
	/* A folder in the set was named whole, or has been searched. */
	for (size_t i = 0; i < count && result >= 0; i++) {
		char path[PATH_MAX];
		const char *folder;

		snprintf(path, sizeof(path), "%s", paths[i]);
		folder = dirname(path);
		if (stat(folder, &status) || has_file(&named, &status))
			continue;
		if (!missed)
			snprintf(example, sizeof(example), "%s", folder);
		missed += count_missed(&named, folder);
		result = hashset_mark(&named, identity(&status));
	}
	if (missed)
		notice("rotated files that were not named, and so not read: %zu; to read them too, name their folder: %s",
		       missed, example);
	hashset_clear(&named, NULL);
}
