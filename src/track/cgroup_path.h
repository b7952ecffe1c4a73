/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a cgroup's path says of the container and the pod in it. */
#pragma once

#include "util/base.h"

#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36

/* Each is empty if the path has none. */
struct cgroup_ids {
	char container[CONTAINER_ID_LENGTH + 1];
	char pod[POD_UID_LENGTH + 1];
	char machine[256]; /* the name, on a platform that has no such id */
};

/* Of containers within containers, the innermost counts. */
void cgroup_path_parse(const char *path, struct cgroup_ids *ids);
