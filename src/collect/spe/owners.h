/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What BPF has told of threads, through the cells of THREAD_STREAM. */
#pragma once

#include "model/sample.h"

struct thread_owner {
	int32_t thread; /* in the initial PID namespace */
	uint64_t time;	/* the last at which this was so */
	bool wanted;	/* by the filters */
	int32_t pid, tid;
	char comm[17];
	char *cgroup, *cgroup_v1;
};

struct owner_list {
	struct thread_owner *items;
	size_t count, capacity;
};

/* All zero is empty. A thread is sampled for a while after its last cell, so that is kept. */
struct thread_owners {
	struct owner_list arriving, latest, earlier;
};

/* Without memory, the thread stays unknown. */
void thread_owners_add(struct thread_owners *owners, const struct sample *cell);

/* Says that a drain has brought all its cells, and forgets those of the drain before the last. */
void thread_owners_settle(struct thread_owners *owners);

/* The first that was seen at @time or later, else the last; NULL if there is none. */
const struct thread_owner *thread_owners_find(const struct thread_owners *owners, int32_t thread,
					      uint64_t time);

void thread_owners_clear(struct thread_owners *owners);
