/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What BPF must know of physical memory to read page tables, and to tell a page's node. */
#pragma once

#include <linux/types.h>

#define MAX_NODES 64
#define SMALLEST_PAGE_SHIFT 12

/* All zero until userspace has found and checked it. */
struct physical_memory {
	__u64 direct_map; /* the kernel's address for physical address 0 */
	__u64 end;	  /* of RAM */
	__u64 mask;	  /* of the bits in a page table entry that can address RAM */
	__u32 node_count;
	__u32 page_shift;
	__u32 top_shift; /* an entry of the first table maps 2 to this power */
	struct {
		__u64 start, end;
	} nodes[MAX_NODES];
};
