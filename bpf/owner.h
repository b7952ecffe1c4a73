/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whose sample it is, and whether the filters want it. */
#pragma once

#include "cgroup.h"
#include "identity.h"

#define MAX_PID_LEVELS 33
#define MAX_ANCESTORS 128

/* The helper for this fails in namespaces nested inside ours, so search the levels by hand. */
__noinline int pid_in_namespace(__u64 pointer)
{
	struct pid *pid = (struct pid *)pointer;
	unsigned int levels = BPF_CORE_READ(pid, level);
	struct upid *upid = (void *)pid + bpf_core_field_offset(pid->numbers);

	for (unsigned int i = 0; i < MAX_PID_LEVELS && i <= levels; i++) {
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
		upid = (void *)upid + bpf_core_type_size(struct upid);
	}
	return -1;
}

/*
 * The launcher is a subreaper, so even a daemon's chain of parents leads to it. No direct loads:
 * for each one in a loop, the verifier of Linux 6.12 searches all of the kernel's BTF.
 */
__noinline int is_descendant(__u64 pointer)
{
	const struct task_struct *self = (void *)pointer, *task = self;

	for (int i = 0; i < MAX_ANCESTORS; i++) {
		const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
		int pid = BPF_CORE_READ(parent, tgid);

		/* Until its exec, the child is still a piece of memlens. */
		if (pid == control.launcher)
			return BPF_CORE_READ(task, start_time) >= control.launch_time &&
			       BPF_CORE_READ(self, self_exec_id) !=
				       BPF_CORE_READ(parent, self_exec_id);
		if (!pid)
			break;
		task = parent;
	}
	return false;
}

__noinline int is_listed(int pid)
{
	for (__u32 i = 0; i < MAX_FILTER_PIDS && i < settings.pid_count; i++)
		if (settings.pids[i] == pid)
			return true;
	return false;
}

__noinline int is_in_cgroup(__u64 pointer)
{
	return cgroup_filter_passes((void *)pointer);
}

/* A macro, so that @task is found only if a filter needs it. */
#define passes_filters(task, pid)                          \
	((!settings.pid_count || is_listed(pid)) &&        \
	 (!settings.descendants || is_descendant(task)) && \
	 (!settings.cgroup_id || is_in_cgroup(task)))

__noinline __u64 remember_cgroup_v1(__u32 side)
{
	struct cgroup *cgroup = cgroup_v1_of(current_task(), DEEPEST_V1);

	return cgroup ? cgroup_remember((__u64)cgroup, side, SCRATCH_OF_SAMPLES) : 0;
}

/* Finding the cgroups takes dozens of reads under v1, and a CPU mostly keeps running one task. */
static __always_inline void describe_cgroups(const struct task_struct *task, struct cell_key *key,
					     __u32 side)
{
	__u32 index = SCRATCH_OF_SAMPLES;
	struct cgroup_scratch *last = bpf_map_lookup_elem(&cgroup_scratch, &index);
	__u64 set = (__u64)BPF_CORE_READ(task, cgroups);

	if (!last)
		return;
	/* Each drain takes the paths away, and starts a new round on the other side. */
	if (last->css_set != set || last->tid != (__u32)task->pid || last->round != control.round ||
	    last->side != side) {
		last->css_set = set;
		last->tid = task->pid;
		last->round = control.round;
		last->side = side;
		last->cgroup = cgroup_remember((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), side,
					       SCRATCH_OF_SAMPLES);
		last->cgroup_v1 = settings.want_cgroup_v1 ? remember_cgroup_v1(side) : 0;
	}
	key->cgroup = last->cgroup;
	key->cgroup_v1 = last->cgroup_v1;
}

static __always_inline int current_tid(void)
{
	const struct task_struct *task = current_task();

	return settings.pid_namespace ? pid_in_namespace((__u64)BPF_CORE_READ(task, thread_pid)) :
					task->pid;
}

/* Fills the key's owner fields. False if a filter refuses the sample. */
static __always_inline bool describe_owner(struct cell_key *key, __u32 side)
{
	const struct task_struct *task = current_task();
	const struct mm_struct *mm = task->mm;

	key->pid = settings.pid_namespace ?
			   pid_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid)) :
			   task->tgid;
	if (!passes_filters(bpf_get_current_task(), key->pid))
		return false;

	/* Two loads in place of a helper call. The kernel pads the name with zeros. */
	((__u64 *)key->comm)[0] = ((const __u64 *)task->comm)[0];
	((__u64 *)key->comm)[1] = ((const __u64 *)task->comm)[1];
	if (settings.pool_kernel && (key->flags & CELL_KERNEL)) {
		key->pid = -1;
	} else if (mm) {
		key->image = image_of(task);
		key->fixed_code = (key->flags & CELL_KERNEL) ||
				  key->ip - mm->start_code < mm->end_code - mm->start_code;
		if (settings.want_address || settings.want_stack || !key->fixed_code)
			key->layout = layout_of(task, mm);
	}
	if (settings.want_tid)
		key->tid = current_tid();
	if (settings.want_cpu)
		key->cpu = (__s32)bpf_get_smp_processor_id();
	if (settings.want_cgroup)
		describe_cgroups(task, key, side);
	return true;
}
