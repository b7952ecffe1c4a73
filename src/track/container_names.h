/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of containers and pods, from the files that the kubelet and the runtimes keep. */
#pragma once

#include "track/cgroup_path.h"

#define OWNER_NAME_BYTES 512

/* Raw text; empty while unknown. */
struct owner_names {
	char container[OWNER_NAME_BYTES];
	char pod[OWNER_NAME_BYTES]; /* namespace/name */
};

/* Fills what is still empty, as far as the files under @root_fd tell. True once all is known. */
bool container_names_find(int root_fd, const struct cgroup_ids *ids, struct owner_names *names);
