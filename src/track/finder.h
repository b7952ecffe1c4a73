/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the very file that a process mapped, even once the process or the name is gone. Every
 * call may wait for a file system, so none is made by the thread that drains.
 */
#pragma once

#include "track/build_ids.h"
#include "track/files.h"

#define MAX_FAMILY 8
#define ANY_USER ((uid_t)-1)

struct file_search {
	struct file_id id;
	/* Live. */
	int32_t task;		    /* under which /proc shows the process, or 0 */
	int32_t family[MAX_FAMILY]; /* the process and its ancestors */
	uint64_t start, end, since; /* of the mapping */
	struct file_version version;
	/* A recording. */
	struct build_id build_id;
	bool has_symfs;
};

/* What a perf map must agree with. */
struct perf_map_owner {
	int32_t own_pid; /* in the process's own namespace */
	uid_t uid;
	uint64_t since; /* live: when the process started, or 0 */
	int32_t task;	/* under which /proc shows it, or 0 */
	bool strict;	/* see jitmap_be_strict() */
};

/*
 * A handle on the file, or -errno: -ESTALE if it has been rewritten. Brings .version up to date.
 * @held is an earlier handle or -1. @roots are the process's (or -1), ours, and then strangers'.
 */
int finder_find(struct file_search *wanted, const char *path, int held, const int *roots,
		size_t count);

/* A descriptor to read from. */
int finder_open_recorded(const struct file_search *wanted, const char *path, int root_fd);

/*
 * Likewise for the jitdump at @path or, if that is empty, the perf map. Updates @owner while that
 * runs. An owner without a PID is whichever process @task was forked from.
 */
int finder_open_perf_map(struct perf_map_owner *owner, int32_t task, const char *path, int root_fd);
