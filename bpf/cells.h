/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a sample's cell, a coarser one as the map fills, and adds to it. */
#pragma once

#include "maps.h"

#define LINE_SHIFT 6
/* Bounds the wake-ups that a storm of new programs can cause. */
#define PROGRAMS_PER_DRAIN 100

/* How full the map may be, in sixteenths, for a new cell of each kind. */
enum room {
	ROOM_ANY_ADDRESS = 8,
	ROOM_REPEATED_ADDRESS = 12,
	ROOM_COLD_ADDRESS = 13,
	ROOM_PLACE = 14,
	ROOM_OWNER = 15,
	ROOM_ALL = 16,
};

static __always_inline bool has_room(__u32 side, enum room room)
{
	return map_used(side, CELL_MAP) < settings.capacity[CELL_MAP] / ROOM_ALL * room;
}

/*
 * A program's file can be opened only while it exists or runs, and both may end before the next
 * drain. So the first sample in a file not seen lately has userspace read its records at once.
 */
__noinline int announce_program(__u32 side)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct inode *inode = BPF_CORE_READ(task, mm, exe_file, f_inode);
	__u64 tag = mix((__u64)inode + BPF_CORE_READ(inode, i_generation));
	struct side_state *state = &control.sides[side & 1];

	if (known_programs_has(&known_programs, tag) || state->programs >= PROGRAMS_PER_DRAIN ||
	    !wake(WAKE_PROGRAM))
		return 0;
	known_programs_add(&known_programs, tag);
	state->programs++;
	return 0;
}

static __noinline struct cell *cell_make(void *map, __u32 side, const struct cell_key *key,
					 enum room room)
{
	struct cell fresh = { 0 };

	if (!has_room(side, room))
		return NULL;
	fresh.time = bpf_ktime_get_ns();
	map_insert(map, side, CELL_MAP, key, &fresh);
	if (!(key->flags & CELL_KERNEL))
		announce_program(side);
	return bpf_map_lookup_elem(map, key);
}

static __always_inline struct cell *cell_get(void *map, __u32 side, const struct cell_key *key,
					     enum room room)
{
	return bpf_map_lookup_elem(map, key) ?: cell_make(map, side, key, room);
}

static __always_inline bool line_is_repeated(const struct cell_key *key)
{
	__u64 tag = mix((key->address >> LINE_SHIFT) + ((__u64)key->image << 42));
	__u32 slot = tag % RECENT_LINES;
	__u64 *recent = bpf_map_lookup_elem(&recent_lines, &slot);

	if (!recent)
		return false;
	if (*recent == tag)
		return true;
	*recent = tag;
	return false;
}

/* Each step gives up a part of the key, so that totals stay true however full the map is. */
static __always_inline struct cell *cell_find(void *map, __u32 side, struct cell_key *key)
{
	struct cell *cell;

	if (settings.want_address && (key->flags & CELL_ADDRESS)) {
		cell = cell_get(map, side, key, ROOM_ANY_ADDRESS);
		if (!cell && line_is_repeated(key))
			cell = cell_get(map, side, key, ROOM_REPEATED_ADDRESS);
		if (cell)
			return cell;
		key->address = key->address >> COLD_SHIFT << COLD_SHIFT;
		key->flags = (key->flags & ~CELL_ADDRESS) | CELL_COLD;
		cell = cell_get(map, side, key, ROOM_COLD_ADDRESS);
		if (cell)
			return cell;
		/* Copy-on-write faults change the layout each time, so spans alone do not merge
		 * them. */
		key->address = 0;
		if (key->fixed_code && !settings.want_stack)
			key->layout = 0;
	}
	cell = cell_get(map, side, key, ROOM_PLACE);
	if (cell)
		return cell;

	key->flags = (key->flags & CELL_KERNEL) | CELL_OVERFLOW;
	key->ip = key->stack = key->address = 0;
	key->layout = key->fixed_code = key->page_shift = key->data_node = key->access.size = 0;
	cell = cell_get(map, side, key, ROOM_OWNER);
	if (cell)
		return cell;

	__builtin_memset(key->comm, 0, sizeof(key->comm));
	key->pid = key->tid = key->cpu = -1;
	key->cgroup = key->cgroup_v1 = 0;
	key->image = 0;
	return cell_get(map, side, key, ROOM_ALL);
}

/* NULL if the sample is lost. */
static __always_inline struct cell *cell_add(struct cell_key *key, __u32 side, __u64 period,
					     __u64 cost)
{
	void *map = bpf_map_lookup_elem(&cells, &side);
	struct cell *cell = map ? cell_find(map, side, key) : NULL;

	if (!cell)
		return NULL;
	__sync_fetch_and_add(&cell->samples, 1);
	__sync_fetch_and_add(&cell->period, period);
	__sync_fetch_and_add(&cell->cost, cost);
	if (settings.slot_ns) {
		__u64 slot_ns = control.sides[side & 1].slot_ns;
		__u64 slot = bpf_ktime_get_ns() / slot_ns - cell->time / slot_ns;

		/* No atomic: views that read this have the CPU in the key. */
		if (slot < 64)
			cell->slots |= 1ULL << slot;
	}
	return cell;
}
