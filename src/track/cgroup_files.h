/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files in which the kernel counts for each cgroup, under v2, v1 or both. */
#pragma once

#include "model/usage.h"

struct cgroup_files;

struct cgroup_reading {
	double values[USAGE_COUNT];   /* since the cgroup was made; NaN if it has no such counter */
	uint64_t inodes[USAGE_COUNT]; /* of the files, which change when it is made again */
};

/* A hierarchy that is not mounted from its root gives nothing. 0 or -ENOMEM. */
int cgroup_files_new(struct cgroup_files **out);
void cgroup_files_free(struct cgroup_files *files);

/* @path is from the host's root cgroup, and starts with a slash. */
void cgroup_files_read(const struct cgroup_files *files, const char *path,
		       struct cgroup_reading *reading);
bool cgroup_files_exist(const struct cgroup_files *files, const char *path);

/* Visits each cgroup, once for each hierarchy, while @visit returns true. False if it stopped. */
bool cgroup_files_walk(const struct cgroup_files *files, bool (*visit)(void *ctx, const char *path),
		       void *ctx);
