// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/inputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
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

static int add_file(struct hashset *files, const struct stat *status)
{
	return hashset_mark(files, identity(status)) < 0 ? -ENOMEM : 0;
}

static bool is_recording(const char *folder, const char *name)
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

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int add_found(struct inputs *inputs, struct hashset *visited, const char *path);

static int add_folder(struct inputs *inputs, struct hashset *visited, const char *folder)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(folder, &entries, is_visible, versionsort), result = 0;

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		char *path;

		if (!result && asprintf(&path, "%s%s%s", folder, slash, entries[i]->d_name) < 0) {
			result = -ENOMEM;
		} else if (!result) {
			result = add_found(inputs, visited, path);
			free(path);
		}
		free(entries[i]);
	}
	free(entries);
	return result;
}

/* Links are followed, as /var/log/containers holds nothing else; @visited ends their loops. */
static int add_found(struct inputs *inputs, struct hashset *visited, const char *path)
{
	struct stat status;
	int result = stat(path, &status) ? -errno : 0;

	if (!result && has_file(visited, &status))
		return 0;
	result = result ?: add_file(visited, &status);
	if (!result && (S_ISREG(status.st_mode) || is_recording(path, "/data")))
		result = add_input(inputs, path, true);
	else if (!result && S_ISDIR(status.st_mode))
		result = add_folder(inputs, visited, path);
	if (!result || result == -ENOMEM)
		return result;
	notice("warning: skipped %s: %s", path, strerror(-result));
	return 0;
}

int inputs_list(struct inputs *inputs, char *const *paths, size_t count, struct error *err)
{
	struct hashset visited = { 0 };
	int result = 0;

	for (size_t i = 0; i < count && !result; i++) {
		const char *path = paths[i];
		size_t before = inputs->count;
		struct stat status;

		if (!strcmp(path, "-") || stat(path, &status) || !S_ISDIR(status.st_mode) ||
		    is_recording(path, "/data")) {
			result = add_input(inputs, path, false);
			continue;
		}
		result = add_file(&visited, &status) ?: add_folder(inputs, &visited, path);
		hashset_clear(&visited, NULL);
		if (result)
			error_format(err, false, "cannot read %s: %s%s", path, strerror(-result),
				     result == -EACCES ? "; ask its owner for access, or use sudo" :
							 "");
		else if (inputs->count == before)
			notice("warning: the directory %s holds no file", path);
	}
	return result == -ENOMEM ? fail_memory(err) : result;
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

	for (size_t i = 0; i < count && !result; i++)
		if (!stat(paths[i], &status))
			result = add_file(&named, &status);
	/* A folder in the set was named whole, or has been searched. */
	for (size_t i = 0; i < count && !result; i++) {
		char path[PATH_MAX];
		const char *folder;

		snprintf(path, sizeof(path), "%s", paths[i]);
		folder = dirname(path);
		if (stat(folder, &status) || has_file(&named, &status))
			continue;
		if (!missed)
			snprintf(example, sizeof(example), "%s", folder);
		missed += count_missed(&named, folder);
		result = add_file(&named, &status);
	}
	if (missed)
		notice("rotated files that were not named, and so not read: %zu; to read them too, name their folder: %s",
		       missed, example);
	hashset_clear(&named, NULL);
}
