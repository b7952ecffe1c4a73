/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Userspace knows what is mapped from sideband records, which the kernel drops when their ring
 * is full. While that may be happening, a cell notes what is really mapped at its IP.
 */
#pragma once

#include "maps.h"

/* A sampling event writes to its CPU's sideband ring, so the ring can be seen from here. */
static __always_inline void check_sideband_ring(const struct bpf_perf_event_data_kern *kern)
{
	const struct perf_event_mmap_page *ring;
	struct {
		__u64 head, tail, offset, size;
	} data;

	if (control.sideband_at_risk)
		return;
	ring = BPF_CORE_READ(kern, event, rb, user_page);
	/* The agent is woken at a quarter, so at half it has fallen behind. */
	if (!bpf_core_read(&data, sizeof(data), &ring->data_head) &&
	    data.head - data.tail > data.size / 2)
		control.sideband_at_risk = true;
}

struct mapping_query {
	__u64 ip, inode, file_offset;
};

static long read_mapping(struct task_struct *task, struct vm_area_struct *vma,
			 struct mapping_query *query)
{
	query->inode = BPF_CORE_READ(vma, vm_file, f_inode, i_ino);
	if (query->inode)
		query->file_offset =
			query->ip - vma->vm_start + (vma->vm_pgoff << settings.page_shift);
	return 0;
}

/* All of a cell's samples saw one mapping, so if the mmap lock is busy the next one tries again. */
static __always_inline void confirm_mapping(void *ctx, const struct cell_key *key,
					    struct cell *cell)
{
	struct mapping_query query = { key->ip };

	if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_find_vma) ||
	    (key->flags & (CELL_KERNEL | CELL_GUEST | CELL_OVERFLOW)))
		return;
	if (cell->samples == 1)
		check_sideband_ring(ctx);
	if (!control.sideband_at_risk || (cell->file_offset & MAPPING_CONFIRMED) ||
	    bpf_find_vma(bpf_get_current_task_btf(), query.ip, read_mapping, &query, 0))
		return;
	cell->inode = query.inode;
	cell->file_offset = query.file_offset | MAPPING_CONFIRMED;
}
