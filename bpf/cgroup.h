/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A task's cgroups, in the unified hierarchy and in v1 ones, and their names. */
#pragma once

#include "maps.h"

#define MAX_HIERARCHIES 20
#define MAX_CGROUP_DEPTH 32
#define DEEPEST_V1 (-1)

static __always_inline struct cgroup *cgroup_parent(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

/* The task's cgroup in the v1 hierarchy of this number, or in whichever nests it deepest. */
static __always_inline struct cgroup *cgroup_v1_of(const struct task_struct *task, int wanted)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct list_head *head = __builtin_preserve_access_index(&set->cgrp_links), *at = head;
	struct cgroup *deepest = NULL;
	int depth = 0;

	for (int i = 0; i < MAX_HIERARCHIES; i++) {
		struct cgrp_cset_link *link = NULL;
		struct cgroup *cgroup;
		int hierarchy, level;

		at = BPF_CORE_READ(at, next);
		if (!at || at == head)
			break;
		link = (void *)at - bpf_core_field_offset(link->cgrp_link);
		cgroup = BPF_CORE_READ(link, cgrp);
		hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);
		if (wanted != DEEPEST_V1) {
			if (hierarchy == wanted)
				return cgroup;
			continue;
		}
		level = BPF_CORE_READ(cgroup, level);
		if (hierarchy && level > depth) {
			deepest = cgroup;
			depth = level;
		}
	}
	return deepest;
}

static __always_inline bool cgroup_filter_passes(const struct task_struct *task)
{
	struct cgroup *cgroup = settings.cgroup_hierarchy ?
					cgroup_v1_of(task, (int)settings.cgroup_hierarchy) :
					BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int i = 0; cgroup && i < MAX_CGROUP_DEPTH; i++, cgroup = cgroup_parent(cgroup))
		if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
			return true;
	return false;
}

/*
 * Returns the cgroup's key, and files its path under it. A path taken with the sample is right
 * even if the cgroup is gone by the drain, or outside the cgroup namespace that we run in.
 * Global, so that the verifier walks the loop once and not for every caller's state.
 */
__noinline __u64 cgroup_remember(__u64 pointer, __u32 side, __u32 scratch_index)
{
	struct cgroup *cgroup = (struct cgroup *)pointer;
	__u64 hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);
	__u64 key = BPF_CORE_READ(cgroup, kn, id) | hierarchy << CGROUP_HIERARCHY_SHIFT;
	void *paths = bpf_map_lookup_elem(&cgroups, &side);
	struct cgroup_scratch *scratch;

	if (!paths || bpf_map_lookup_elem(paths, &key))
		return key;
	scratch = bpf_map_lookup_elem(&cgroup_scratch, &scratch_index);
	if (!scratch)
		return key;
	scratch->path.size = 0;
	for (int i = 0; i <= MAX_CGROUP_DEPTH; i++) {
		struct cgroup *parent = cgroup_parent(cgroup);
		/* Read back from memory each time, so that the verifier's states converge. */
		__u64 size = *(volatile __u32 *)&scratch->path.size;
		long added;

		if (size > sizeof(scratch->path.names))
			break;
		if (!parent) {
			map_insert(paths, side, CGROUP_MAP, &key, &scratch->path);
			break;
		}
		added = bpf_probe_read_kernel_str(scratch->path.names + size, CGROUP_NAME_BYTES,
						  BPF_CORE_READ(cgroup, kn, name));
		if (added <= 0)
			break;
		scratch->path.size = size + added;
		cgroup = parent;
	}
	return key;
}
