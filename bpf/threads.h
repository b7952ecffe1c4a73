/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * SPE's samples pass BPF by, and name only a thread. Userspace asks here whose thread that is, and
 * the answer is a cell of THREAD_STREAM. A thread that ends or changes its name leaves one unasked.
 */
#pragma once

#include "cells.h"
#include "owner.h"

#define XA_NODE_TAG 2
#define XA_TAG_MASK 3
#define XA_PID_LEVELS 6 /* for 22 bits, in the nodes of 16 slots that CONFIG_BASE_SMALL gives */

/* The hooks run on other programs' time, which counts toward --max-cpu. */
__u64 hook_ns;

/* @tid is of the initial namespace. The kernel's own function is open to BPF only from 6.2 on. */
static __always_inline const struct task_struct *find_task(__u32 tid)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *outermost = (void *)pid + bpf_core_field_offset(pid->numbers);
	struct pid_namespace *ns = BPF_CORE_READ(outermost, ns);
	__u64 entry = (__u64)BPF_CORE_READ(ns, idr.idr_rt.xa_head);

	/* The idle task is not listed. */
	if (!tid)
		return BPF_CORE_READ(ns, child_reaper, real_parent);
	for (int i = 0; i < XA_PID_LEVELS && (entry & XA_TAG_MASK) == XA_NODE_TAG; i++) {
		struct xa_node *node = (void *)(entry - XA_NODE_TAG);
		__u64 *slots = (void *)node + bpf_core_field_offset(node->slots);
		__u32 mask = bpf_core_field_size(node->slots) / sizeof(*slots) - 1;

		bpf_probe_read_kernel(&entry, sizeof(entry),
				      slots + (tid >> BPF_CORE_READ(node, shift) & mask));
	}
	pid = (void *)entry;
	task = (void *)BPF_CORE_READ(pid, tasks[0].first) - bpf_core_field_offset(task->pid_links);
	return (__u32)BPF_CORE_READ(task, pid) == tid ? task : NULL;
}

static __always_inline int visible_pid(const struct task_struct *task)
{
	return settings.pid_namespace ? pid_in_namespace((__u64)BPF_CORE_READ(task, thread_pid)) :
					BPF_CORE_READ(task, pid);
}

static __always_inline void name_cgroups(const struct task_struct *task, struct cell_key *key,
					 __u32 side)
{
	struct cgroup *v1 = settings.want_cgroup_v1 ? cgroup_v1_of(task, DEEPEST_V1) : NULL;

	key->cgroup = cgroup_remember((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), side,
				      SCRATCH_OF_THREADS);
	key->cgroup_v1 = v1 ? cgroup_remember((__u64)v1, side, SCRATCH_OF_THREADS) : 0;
}

__noinline int note_thread(__u64 pointer)
{
	const struct task_struct *task = (void *)pointer;
	__u32 side = *(volatile __u32 *)&control.side;
	void *map = bpf_map_lookup_elem(&cells, &side);
	struct cell_key key = {
		.ip = BPF_CORE_READ(task, pid),
		.pid = visible_pid(BPF_CORE_READ(task, group_leader)),
		.stream = THREAD_STREAM,
		.flags = CELL_KERNEL, /* so that no program is announced */
	};
	struct cell *cell;

	key.image = passes_filters(pointer, key.pid);
	if (key.image) {
		BPF_CORE_READ_STR_INTO(&key.comm, task, comm);
		if (settings.want_tid)
			key.tid = visible_pid(task);
		if (settings.want_cgroup)
			name_cgroups(task, &key, side);
	}
	cell = map ? cell_get(map, side, &key, ROOM_PLACE) : NULL;
	if (cell)
		cell->time = bpf_ktime_get_ns();
	return 0;
}

/* Never attached: userspace runs it. */
SEC("raw_tp")
int memlens_thread(const __u64 *args)
{
	const struct task_struct *task = find_task(args[0]);

	return task ? note_thread((__u64)task) : -ESRCH;
}

static __always_inline int end_hook(__u64 start)
{
	__sync_fetch_and_add(&hook_ns, bpf_ktime_get_ns() - start);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int memlens_exit(const __u64 *args)
{
	__u64 start = bpf_ktime_get_ns();

	note_thread(args[0]);
	return end_hook(start);
}

/* It fires while the thread has its old name, in an exec too. */
SEC("raw_tp/task_rename")
int memlens_rename(const __u64 *args)
{
	__u64 start = bpf_ktime_get_ns();

	note_thread(args[0]);
	return end_hook(start);
}

SEC("raw_tp/sched_process_exec")
int memlens_exec(const __u64 *args)
{
	__u64 start = bpf_ktime_get_ns();

	announce_program(control.side);
	return end_hook(start);
}
