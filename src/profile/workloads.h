/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One event's totals by cgroup, container and pod, which no view regroups or cuts. */
#pragma once

#include "model/usage.h"
#include "profile/hist.h"
#include "util/hashset.h"

/* Key i of a workload is KEY_CGROUP + i. */
#define WORKLOAD_KEY_COUNT 3
#define WORKLOAD_KEYS (KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER) | KEY_BIT(KEY_POD))

struct workload_row {
	const struct text *keys[WORKLOAD_KEY_COUNT];
	struct tally tally;
	struct usage usage;
};

/* All zero is empty. */
struct workloads {
	struct hashset rows;
};

void workloads_clear(struct workloads *workloads);

struct workload_row *workloads_find(const struct workloads *workloads,
				    const struct text *const keys[WORKLOAD_KEY_COUNT]);

/* Adds it if it is new. NULL if there is no memory. */
struct workload_row *workloads_get(struct workloads *workloads,
				   const struct text *const keys[WORKLOAD_KEY_COUNT]);

/* These return 0 or -ENOMEM. @hist has WORKLOAD_KEYS; its rest goes to NAME_OVERFLOW. */
int workloads_add_hist(struct workloads *workloads, const struct hist *hist);
int workloads_add(struct workloads *into, const struct workload_row *part);
int workloads_merge(struct workloads *into, const struct workloads *from);

/* The rows by descending cost and then NULL, for free(). NULL if there is no memory. */
struct workload_row **workloads_sorted(const struct workloads *workloads);
