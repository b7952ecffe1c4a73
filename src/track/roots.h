/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The root folders of processes, held open so that their files can be found after they exit. */
#pragma once

#include "util/hashset.h"

struct roots {
	struct hashset set;
	size_t limit;
};

struct root {
	int fd;
	uint64_t hash; /* of the folder and its mount */
	unsigned int refs;
	struct roots *roots;
};

/* A reference to the root at @path; NULL sets errno. /proc/PID/root asks no file system. */
struct root *roots_open(struct roots *roots, const char *path);

/* Both take NULL. */
struct root *root_get(struct root *root);
void root_put(struct root *root);
