/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Offers timer samples to the agent, which chooses among them what to probe. */
#pragma once

#include "arch.h"
#include "owner.h"

#define LOWEST_REAL_TIME_PRIORITY 99

struct candidate candidates[CANDIDATE_CPUS * CANDIDATES_PER_CPU] __attribute__((aligned(64)));

/* @number counts this CPU's samples. What the agent has not taken in time is overwritten. */
static __always_inline void offer_candidate(const struct bpf_perf_event_data *ctx,
					    const struct cell_key *key, __u64 number, __u64 period)
{
	const struct task_struct *task = current_task();
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 index = cpu % CANDIDATE_CPUS * CANDIDATES_PER_CPU + number % CANDIDATES_PER_CPU;
	struct candidate *candidate;

	/* A debugger may need every debug register, and a real-time thread every microsecond. */
	if (!task->mm || task->ptrace || task->prio <= LOWEST_REAL_TIME_PRIORITY)
		return;
	/* Older verifiers lose the bounds in that sum. */
	barrier_var(index);
	if (index >= CANDIDATE_CPUS * CANDIDATES_PER_CPU)
		return;
	candidate = &candidates[index];
	candidate->ip = key->flags & CELL_KERNEL ? 0 : key->ip;
	candidate->return_address = key->flags & CELL_KERNEL ? 0 : arch_return_address(ctx);
	candidate->pid = key->pid;
	candidate->tid = current_tid();
	candidate->image = key->image;
	candidate->cpu = cpu;
	candidate->period = period;
	candidate->samples = candidate->time ? candidate->samples + 1 : 1;
	candidate->switches = task->nvcsw + task->nivcsw;
	candidate->slice_us = task->se.sum_exec_runtime / 1000 / (task->nvcsw + task->nivcsw + 1);
	candidate->time = bpf_ktime_get_ns();
}
