/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What /proc says of running processes. */
#pragma once

#include <stdio.h>

#include "model/sideband.h"

/* False if /proc is missing, or counts PIDs in another namespace than ours. */
bool procfs_is_ours(void);

void procfs_each_process(void (*visit)(void *ctx, int32_t pid), void *ctx);

/* A thread other than the leader, or 0. */
int32_t procfs_other_thread(int32_t pid);

/*
 * A file in memory that has the process's mappings, or -errno. It waits for the mmap lock. With
 * @lines it reads at most so many, and counts them down.
 */
int procfs_copy_mappings(int32_t pid, bool with_data, uint32_t *lines);

/* Reads such a file. Set .file, which may be NULL, and zero the rest. */
struct mapping_reader {
	FILE *file;
	char *name;
	size_t capacity;
};

/* Gives each mapping as the kernel would have announced it. */
bool procfs_next_mapping(struct mapping_reader *reader, struct sideband *record);
void procfs_end_mappings(struct mapping_reader *reader);

/* One line of /proc/PID/maps, which it edits and @record then points into. 0 or -EINVAL. */
int procfs_parse_mapping(char *line, struct sideband *record);

/* The PID that the process knows itself by, and the user that owns the files that it makes. */
int procfs_identity(int32_t pid, int32_t *own_pid, uid_t *uid);

/* Whether a mapping with this path may be mere memory: it has no file, or one without a name. */
bool path_is_memory(const char *path);

/* The parent of @pid if both still run the program that they shared at the fork, else 0. */
int32_t procfs_forked_from(int32_t pid);
