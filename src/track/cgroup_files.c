// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/cgroup_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ROOT_INODE 1
#define MAX_DEPTH 32 /* no sample is named by a deeper one */
#define FILE_BYTES 8192

enum hierarchy { UNIFIED, V1_MEMORY, V1_CPU, HIERARCHY_COUNT };

struct cgroup_files {
	int roots[HIERARCHY_COUNT]; /* -1 if it is not there */
};

static const struct hierarchy_desc {
	const char *folder;
	long magic;
	const char *proof; /* a file that its root has */
} hierarchy_descs[HIERARCHY_COUNT] = {
	[UNIFIED] = { "unified", CGROUP2_SUPER_MAGIC, "cgroup.procs" },
	[V1_MEMORY] = { "memory", CGROUP_SUPER_MAGIC, "memory.stat" },
	[V1_CPU] = { "cpu", CGROUP_SUPER_MAGIC, "cpu.shares" },
};

/* A field is the sum of the numbers behind its labels. All of them include the descendants. */
static const struct counter_file {
	enum hierarchy hierarchy;
	const char *name;
	struct {
		const char *label;
		enum usage_field field;
		double scale;
	} lines[10];
} counter_files[] = {
	{ UNIFIED,
	  "memory.stat",
	  { { "\nanon ", USAGE_ANON, 1 },
	    { "\nfile ", USAGE_FILE, 1 },
	    { "\nanon_thp ", USAGE_ANON_HUGE, 1 },
	    { "\npgfault ", USAGE_MINOR_FAULTS, 1 },
	    { "\npgmajfault ", USAGE_MINOR_FAULTS, -1 },
	    { "\npgmajfault ", USAGE_MAJOR_FAULTS, 1 },
	    { "\nworkingset_refault_anon ", USAGE_REFAULTS, 1 },
	    { "\nworkingset_refault_file ", USAGE_REFAULTS, 1 } } },
	/* The first line is of "some" tasks. */
	{ UNIFIED, "memory.pressure", { { " total=", USAGE_STALL, 1e-6 } } },
	{ UNIFIED, "cpu.stat", { { "\nthrottled_usec ", USAGE_THROTTLED, 1e-6 } } },
	{ V1_MEMORY,
	  "memory.stat",
	  { { "\ntotal_rss ", USAGE_ANON, 1 },
	    { "\ntotal_cache ", USAGE_FILE, 1 },
	    { "\ntotal_rss_huge ", USAGE_ANON_HUGE, 1 },
	    { "\ntotal_pgfault ", USAGE_MINOR_FAULTS, 1 },
	    { "\ntotal_pgmajfault ", USAGE_MINOR_FAULTS, -1 },
	    { "\ntotal_pgmajfault ", USAGE_MAJOR_FAULTS, 1 },
	    { "\ntotal_workingset_refault_anon ", USAGE_REFAULTS, 1 },
	    { "\ntotal_workingset_refault_file ", USAGE_REFAULTS, 1 } } },
	{ V1_CPU, "cpu.stat", { { "\nthrottled_time ", USAGE_THROTTLED, 1e-9 } } },
};

/* A container sees a part of the tree, in which the host's paths would lead to wrong numbers. */
static int open_root(const struct hierarchy_desc *desc)
{
	static const char *const tops[] = { "/sys/fs/cgroup", "/proc/1/root/sys/fs/cgroup" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(tops); i++) {
		char path[PATH_MAX];
		struct statfs fs;
		struct stat st;
		int fd;

		snprintf(path, sizeof(path), "%s/%s", tops[i / 2], i % 2 ? desc->folder : "");
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (fd < 0)
			continue;
		if (!fstatfs(fd, &fs) && fs.f_type == desc->magic && !fstat(fd, &st) &&
		    st.st_ino == ROOT_INODE && !fstatat(fd, desc->proof, &st, 0))
			return fd;
		close(fd);
	}
	return -1;
}

int cgroup_files_new(struct cgroup_files **out)
{
	struct cgroup_files *files = malloc(sizeof(*files));

	if (!files)
		return -ENOMEM;
	for (int i = 0; i < HIERARCHY_COUNT; i++)
		files->roots[i] = open_root(&hierarchy_descs[i]);
	*out = files;
	return 0;
}

void cgroup_files_free(struct cgroup_files *files)
{
	for (int i = 0; files && i < HIERARCHY_COUNT; i++)
		if (files->roots[i] >= 0)
			close(files->roots[i]);
	free(files);
}

static void read_file(int root, const char *path, const struct counter_file *file,
		      struct cgroup_reading *reading)
{
	char name[PATH_MAX], text[FILE_BYTES];
	struct stat st;
	ssize_t size;
	int fd;

	snprintf(name, sizeof(name), ".%s/%s", path, file->name);
	fd = openat(root, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	size = fstat(fd, &st) ? -1 : read(fd, text + 1, sizeof(text) - 2);
	close(fd);
	if (size <= 0)
		return;
	text[0] = '\n';
	text[size + 1] = '\0';
	for (typeof(&*file->lines) line = file->lines; line->label; line++) {
		const char *at = strstr(text, line->label);
		double *value = &reading->values[line->field];

		if (!at)
			continue;
		*value = (isnan(*value) ? 0 : *value) +
			 line->scale * (double)strtoull(at + strlen(line->label), NULL, 10);
		reading->inodes[line->field] = st.st_ino;
	}
}

void cgroup_files_read(const struct cgroup_files *files, const char *path,
		       struct cgroup_reading *reading)
{
	for (int field = 0; field < USAGE_COUNT; field++) {
		reading->values[field] = NAN;
		reading->inodes[field] = 0;
	}
	/* A controller is in one hierarchy only, so no field is found twice. */
	for (size_t i = 0; i < ARRAY_SIZE(counter_files); i++)
		if (files->roots[counter_files[i].hierarchy] >= 0)
			read_file(files->roots[counter_files[i].hierarchy], path, &counter_files[i],
				  reading);
}

bool cgroup_files_exist(const struct cgroup_files *files, const char *path)
{
	struct stat st;

	for (int i = 0; i < HIERARCHY_COUNT; i++)
		if (files->roots[i] >= 0 && !fstatat(files->roots[i], path + 1, &st, AT_EMPTY_PATH))
			return true;
	return false;
}

struct cgroup_walk {
	bool (*visit)(void *ctx, const char *path);
	void *ctx;
	char path[PATH_MAX];
};

/* The first @length bytes of walk->path lead to the folder @name of @parent. */
static bool walk_below(struct cgroup_walk *walk, int parent, const char *name, size_t length,
		       int depth)
{
	const struct dirent *entry;
	bool going = true;
	struct stat st;
	DIR *dir;
	int fd;

	/* Two links mean no subfolder, which spares listing most cgroups. */
	if (depth == MAX_DEPTH || length + NAME_MAX + 2 > sizeof(walk->path) ||
	    fstatat(parent, name, &st, 0) || st.st_nlink == 2)
		return true;
	fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT || errno == EACCES;
	dir = fdopendir(fd);
	if (!dir) {
		close(fd);
		return false;
	}
	while (going && (entry = readdir(dir))) {
		size_t end;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		end = length + snprintf(walk->path + length, NAME_MAX + 2, "/%s", entry->d_name);
		going = walk->visit(walk->ctx, walk->path) &&
			walk_below(walk, dirfd(dir), entry->d_name, end, depth + 1);
	}
	closedir(dir);
	return going;
}

bool cgroup_files_walk(const struct cgroup_files *files, bool (*visit)(void *ctx, const char *path),
		       void *ctx)
{
	struct cgroup_walk walk = { visit, ctx };
	bool going = visit(ctx, "/");

	for (int i = 0; going && i < HIERARCHY_COUNT; i++)
		going = files->roots[i] < 0 || walk_below(&walk, files->roots[i], ".", 0, 0);
	return going;
}
