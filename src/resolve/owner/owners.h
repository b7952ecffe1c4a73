/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that say whose workload a sample is: cgroup, container and pod. */
#pragma once

#include "resolve/place.h"
#include "util/hashset.h"

#define OWNER_KEYS (KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD))

struct owners {
	struct hashset set;
	int root_fd; /* where the node's files are; not ours to close */
	bool live;   /* they may be under /proc/1/root instead, and may yet appear */
};

void owners_fill(struct owners *owners, unsigned int keys, struct place *place);

/* Forgets the cgroups that have had no sample for a while. */
void owners_settle(struct owners *owners, uint64_t time);
void owners_clear(struct owners *owners);
