/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that say whose workload a sample is: cgroup, container and pod. */
#pragma once

#include "model/sample.h"
#include "track/container_names.h"
#include "util/hashset.h"

#define OWNER_KEYS (KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD))

struct owners {
	struct hashset set;
	bool live; /* names may yet appear */
};

/*
 * Fills the sample's keys with what is known. Returns a cgroup path whose names the caller should
 * seek now, or NULL. Sets *@waiting while the first search for them goes on.
 */
const char *owners_fill(struct owners *owners, unsigned int keys, struct sample *sample,
			bool *waiting);

/* Reads the node's files, and so may wait. True if all was found. */
bool owners_seek_names(const char *path, int root_fd, bool live, struct owner_names *names);

/* Takes the result; @names is NULL if the search could not be made. */
void owners_named(struct owners *owners, const char *path, const struct owner_names *names,
		  bool complete);

/* Forgets the cgroups that have had no sample for a while. */
void owners_settle(struct owners *owners, uint64_t time);
void owners_clear(struct owners *owners);
