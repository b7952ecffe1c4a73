/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The size and the node of the page at an address, from x86-64's page tables. No helper tells,
 * and perf does only for some events. The page itself is never read, and nothing is faulted in.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel.h"
#include "physical.h"

#define ENTRY_PRESENT (1 << 0)
#define ENTRY_HUGE (1 << 7)
#define ENTRY_SPECIAL (1 << 9) /* device memory, or the zero page */
#define INDEX_BITS 9
#define LARGEST_PAGE_SHIFT 30
/* Only five levels reach a direct map that lies below this. */
#define FOUR_LEVEL_KERNEL_START 0xffff800000000000

#define PAGE_SHIFT_MASK 0x3f

struct physical_memory physical;

static __always_inline __u64 page_table_root(void)
{
	const struct task_struct *task = (void *)bpf_get_current_task();

	return (__u64)BPF_CORE_READ(task, active_mm, pgd);
}

/*
 * Returns the physical address of the 4 KiB around @address in the current task, plus the log2
 * of the page's size and perhaps ENTRY_SPECIAL; or 0. Global, so that it is verified once.
 */
__noinline __u64 page_walk(__u64 address)
{
	__u64 table = page_table_root(), entry;

	for (int shift = 48; physical.direct_map && shift >= PAGE_FRAME_SHIFT;
	     shift -= INDEX_BITS) {
		__u64 index = address >> shift & ((1 << INDEX_BITS) - 1),
		      within = (1ULL << shift) - 1;

		if (shift == 48 && table >= FOUR_LEVEL_KERNEL_START)
			continue;
		if (bpf_probe_read_kernel(&entry, sizeof(entry), (const __u64 *)table + index) ||
		    !(entry & ENTRY_PRESENT))
			break;
		if (shift == PAGE_FRAME_SHIFT ||
		    (shift <= LARGEST_PAGE_SHIFT && (entry & ENTRY_HUGE)))
			return (((entry & ~within) | (address & within)) & physical.mask) |
			       (entry & ENTRY_SPECIAL) | shift;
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

	if (!page || (page & ENTRY_SPECIAL))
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
