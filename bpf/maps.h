/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program's maps and settings. Userspace sizes the maps between open and load. */
#pragma once

#include "base.h"
#include "cell.h"
#include "known_programs.h"

const volatile struct settings settings;
struct control control __attribute__((aligned(64)));
struct peek peeked;
static struct known_programs known_programs;

/* Preallocated, as an NMI cannot allocate, and shared by all CPUs, so memory does not multiply. */
#define MAP_PAIR(key_type, value_type)                                  \
	struct {                                                        \
		__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);               \
		__uint(max_entries, 2);                                 \
		__type(key, __u32);                                     \
		__array(                                                \
			values, struct {                                \
				__uint(type, BPF_MAP_TYPE_HASH);        \
				__uint(max_entries, 1);                 \
				__uint(key_size, sizeof(key_type));     \
				__uint(value_size, sizeof(value_type)); \
			});                                             \
	}

MAP_PAIR(struct cell_key, struct cell) cells SEC(".maps");
MAP_PAIR(__u64, struct stack) stacks SEC(".maps");
MAP_PAIR(__u64, struct cgroup_path) cgroups SEC(".maps");

/* perf_event programs never nest on a CPU, so per-CPU data needs no atomics. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_STREAMS);
	__type(key, __u32);
	__type(value, struct stream_stats);
} stats SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct stack_scratch));
} stack_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, CGROUP_SCRATCHES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cgroup_scratch));
} cgroup_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct recipe_key);
	__type(value, struct recipe);
} recipes SEC(".maps");

/* The latest cache line refused a cell, per slot. A line found here again is no mere scan. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} recent_lines SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} wakeups SEC(".maps");

static __always_inline __u64 mix(__u64 n)
{
	n *= 0x9e3779b97f4a7c15ULL;
	return n ^ (n >> 29);
}

static __always_inline bool wake(__u32 reason)
{
	return !bpf_ringbuf_output(&wakeups, &reason, sizeof(reason), BPF_RB_FORCE_WAKEUP);
}

static __always_inline __u32 map_used(__u32 side, enum map_pair pair)
{
	return *(volatile __u32 *)&control.sides[side & 1].used[pair];
}

/* Adds an entry unless it is there, and asks for a drain well before the map is full. */
static __always_inline bool map_insert(void *map, __u32 side, enum map_pair pair, const void *key,
				       const void *value)
{
	struct side_state *state = &control.sides[side & 1];
	/* BPF_ANY would replace an entry that another CPU has just made, and lose its counts. */
	long ret = bpf_map_update_elem(map, key, value, BPF_NOEXIST);

	if (ret)
		return (int)ret == -EEXIST;
	__sync_fetch_and_add(&state->used[pair], 1);
	/* In an NMI the ring's lock is only tried, so keep asking until it works. */
	if (!state->woken && map_used(side, pair) >= settings.capacity[pair] / 8 * 3)
		state->woken = wake(WAKE_FILLING);
	return true;
}
