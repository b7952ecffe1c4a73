/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel types that we read, with only the fields that we read. CO-RE finds their offsets. */
#pragma once

#include <linux/types.h>

#define PF_VCPU 0x1

#define VM_PFNMAP 0x400
#define VM_IO 0x4000
#define VM_MIXEDMAP 0x10000000

#define PERF_SAMPLE_ADDR (1ULL << 3)
#define PERF_SAMPLE_WEIGHT_TYPE (1ULL << 14 | 1ULL << 24)
#define PERF_SAMPLE_DATA_SRC (1ULL << 15)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1ULL << 22)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct perf_sample_data {
	__u64 sample_flags;
	__u64 data_page_size;
	union {
		__u64 val;
	} data_src;
	union {
		__u64 full;
	} weight;
};

struct perf_event_mmap_page {
	__u64 data_head; /* the ABI has data_tail, data_offset and data_size follow */
};

struct perf_buffer {
	struct perf_event_mmap_page *user_page;
};

struct perf_event {
	struct perf_buffer *rb;
	struct {
		struct {
			__s64 _softexpires;
		} hrtimer;
	} hw;
};

/* What the context pointer of a perf_event program really addresses. */
struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_sample_data *data;
	struct perf_event *event;
};

struct list_head {
	struct list_head *next;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct xa_node {
	unsigned char shift;
	void *slots[1];
};

struct hlist_node {
	struct hlist_node *next;
};

struct pid_namespace {
	struct {
		struct {
			void *xa_head;
		} idr_rt;
	} idr;
	struct task_struct *child_reaper;
	struct {
		unsigned int inum;
	} ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct {
		struct hlist_node *first;
	} tasks[1];
	struct upid numbers[1];
};

struct inode {
	unsigned long i_ino;
	__u32 i_generation;
};

struct file {
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_end, vm_flags;
	unsigned long vm_start, vm_pgoff;
	struct file *vm_file;
};

struct mm_struct {
	void *pgd;
	struct file *exe_file;
	unsigned long start_code, end_code, start_stack, exec_vm;
	int mm_lock_seq;
	struct {
		struct {
			__s64 counter;
		} tlb_gen;
	} context; /* x86 */
};

/* Since Linux 6.14. */
struct mm_struct___seqcount {
	struct {
		unsigned int sequence;
	} mm_lock_seq;
};

struct time_namespace {
	struct {
		struct {
			__s64 tv_sec;
			long tv_nsec;
		} monotonic;
	} offsets;
};

struct nsproxy {
	struct time_namespace *time_ns;
};

struct task_struct {
	unsigned int flags, ptrace;
	int prio;
	unsigned long nvcsw, nivcsw;
	struct {
		__u64 sum_exec_runtime;
	} se;
	int pid, tgid;
	char comm[16];
	struct mm_struct *mm, *active_mm;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct css_set *cgroups;
	struct nsproxy *nsproxy;
	__u64 start_time, self_exec_id;
	struct {
		unsigned long fsbase;
	} thread; /* x86 */
};

#pragma clang attribute pop
