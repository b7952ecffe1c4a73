/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Two numbers that keep a cell from spanning an exec, or a change of what is mapped. */
#pragma once

#include "arch.h"
#include "maps.h"

#define MAPPING_COUNTS 1024

/* Processes that share a count only get more cells than they need. */
__u32 mapping_counts[MAPPING_COUNTS];

/* A reused PID has another start time, and each exec advances the other number. Never 0. */
static __always_inline __u32 image_of(const struct task_struct *task)
{
	return mix(mix(task->group_leader->start_time) + task->self_exec_id) >> 32 ?: 1;
}

static __always_inline __u32 *mapping_count(const struct task_struct *task)
{
	return &mapping_counts[(__u32)task->tgid % MAPPING_COUNTS];
}

static __always_inline bool has_lock_count(void)
{
	return bpf_core_field_exists(struct mm_struct, mm_lock_seq);
}

static __always_inline bool has_lock_seqcount(void)
{
	return bpf_core_field_exists(struct mm_struct___seqcount, mm_lock_seq);
}

static __always_inline bool has_flush_count(void)
{
	return bpf_core_field_exists(struct mm_struct, context.tlb_gen);
}

/* If not, userspace has to attach the program that advances mapping_count(). */
static __always_inline bool kernel_counts_layouts(void)
{
	return has_lock_seqcount() || has_lock_count() || has_flush_count();
}

/*
 * Since Linux 6.4 the kernel counts the writers of an address space. Before that, x86 has a count
 * of TLB flushes, without which no page that was used can be unmapped.
 */
static __always_inline __u32 layout_of(const struct task_struct *task, const struct mm_struct *mm)
{
	if (has_lock_seqcount())
		return ((const struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence;
	if (has_lock_count())
		return mm->mm_lock_seq;
	return has_flush_count() ? mm->context.tlb_gen.counter : *mapping_count(task);
}
