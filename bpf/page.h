/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The size and the node of the page at an address, from the page tables. No helper tells, and
 * perf does only for some events. The page itself is never read, and nothing is faulted in.
 */
#pragma once

#include "arch.h"
#include "physical.h"

#define MAX_TABLE_LEVELS 5
#define ENTRY_PRESENT (1 << 0)
#define ENTRY_SHIFT 3

/* In the result of page_walk(). */
#define PAGE_SHIFT_MASK 0x3f
#define PAGE_SPECIAL (1 << 9) /* device memory, or the zero page */

struct physical_memory physical;

static __always_inline __u64 page_table_root(void)
{
	const struct task_struct *task = (void *)bpf_get_current_task();

	return (__u64)BPF_CORE_READ(task, active_mm, pgd);
}

/*
 * Returns the physical address of the 4 KiB around @address in the current task, plus the log2
 * of the page's size if it is known and perhaps PAGE_SPECIAL; or 0. Global, so it is verified once.
 */
__noinline __u64 page_walk(__u64 address)
{
	__u64 table = page_table_root(), entry, shift = physical.top_shift;
	__u32 index_bits = physical.page_shift - ENTRY_SHIFT;

	if (!physical.direct_map)
		return 0;
	if (arch_is_kernel(address) && !KERNEL_IN_TASK_TABLES)
		return address - physical.direct_map < physical.end ?
			       (address - physical.direct_map) & physical.mask :
			       0;
	for (int level = 0; level < MAX_TABLE_LEVELS; level++, shift -= index_bits) {
		__u64 index = address >> shift & ((1 << index_bits) - 1),
		      within = (1ULL << shift) - 1;

		if (bpf_probe_read_kernel(&entry, sizeof(entry), (const __u64 *)table + index) ||
		    !(entry & ENTRY_PRESENT))
			break;
		if (shift == physical.page_shift || arch_entry_is_block(entry, shift))
			return (((entry & ~within) | (address & within)) & physical.mask) |
			       (entry & ENTRY_SPECIAL ? PAGE_SPECIAL : 0) |
			       arch_entry_shift(entry, shift, physical.page_shift);
		/* A table may be freed under us, and what it holds then must not lead out of RAM.
		 */
		if ((entry & physical.mask) >= physical.end)
			break;
		table = physical.direct_map + (entry & physical.mask);
	}
	return 0;
}

/* 1 plus the node of a result of page_walk(). 0 if there is none, or the nodes interleave there. */
__noinline int page_node(__u64 page)
{
	int found = 0;

	if (!page || (page & PAGE_SPECIAL))
		return 0;
	for (__u32 node = 0; node < MAX_NODES && node < physical.node_count; node++) {
		if (page < physical.nodes[node].start || page >= physical.nodes[node].end)
			continue;
		if (found)
			return 0;
		found = (int)node + 1;
	}
	return found;
}
