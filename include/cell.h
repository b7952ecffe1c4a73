/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps that BPF fills and userspace drains. */
#pragma once

#include "classify.h"

#define MAX_STREAMS 8
#define MAX_STACK_DEPTH 127
#define COLD_SHIFT 21
#define CGROUP_PATH_BYTES 512
#define MAX_FILTER_PIDS 64
#define PEEK_BYTES 4096

/* How to read an event's samples. It rides in the attach cookie, above the stream's number. */
enum stream_kind {
	STREAM_TIMER,
	STREAM_FAULTS,
	STREAM_LOADS,
	STREAM_STORES, /* some kernels label E-core stores as loads, so the event decides */
	STREAM_OPS,    /* IBS: most samples are no memory operation */
};

#define STREAM_COOKIE(number, kind) ((number) | (kind) << 8)

enum cell_flag {
	CELL_KERNEL = 1 << 0,
	CELL_OVERFLOW = 1 << 1,
	CELL_ADDRESS = 1 << 2,
	CELL_COLD = 1 << 3,
	CELL_NO_RECIPE = 1 << 4, /* userspace has yet to decode this IP */
	CELL_STACK_CUT = 1 << 5,
};

/*
 * The map's key is a prefix of this struct, cut after the last field that the view needs, since
 * every byte is hashed for every sample. Fields that are not needed stay zero.
 */
struct cell_key {
	__u64 ip;
	struct access access;
	char comm[16];
	__s32 pid;
	__u32 image;  /* tells address spaces apart: a reused PID, or before and after exec */
	__u32 layout; /* changes when something is unmapped; 0 where that cannot matter */
	__u8 stream;
	__u8 flags;
	__u8 page_shift;
	__u8 pad;
	__u64 cgroup;
	__u64 cgroup_v1; /* with the hierarchy's number in its top byte */
	__s32 tid;
	__s32 cpu;
	__u64 stack; /* key of the stack map */
	__u64 address;
};
_Static_assert(sizeof(struct cell_key) == 88, "struct cell_key has no hidden padding");

struct cell {
	__u64 samples, period, cost;
	__u64 time;  /* of the first sample, to look up the mappings that held then */
	__u64 slots; /* see struct sample; cut off unless addresses are wanted */
};

struct stack {
	__u32 kernel_depth, user_depth;
	__u64 frames[MAX_STACK_DEPTH];
};

/* The names from the cgroup up to the root, each ended by NUL. */
struct cgroup_path {
	__u32 size;
	char names[CGROUP_PATH_BYTES - 4];
};

struct recipe_key {
	__u64 ip;
	__u64 image;
};

/* Running totals per CPU and stream, which userspace only reads. */
struct stream_stats {
	__u64 samples; /* before any filter */
	__u64 period;  /* likewise; the event's own count, less this, is what BPF never saw */
	__u64 dropped;
	__u64 not_memory;
	__u64 late;
};

/* Constant once loaded, so the verifier removes the code of whatever is off. */
struct settings {
	__u64 cgroup_id;	/* filter; 0 is off */
	__u64 launch_time;	/* filter: descendants of parent_pid started since; 0 is off */
	__u64 slot_ns;		/* 0 unless a timer collects addresses */
	__u32 cgroup_hierarchy; /* of cgroup_id; 0 is the unified one */
	__u32 pid_namespace;	/* inode of ours, 0 if that is the initial one */
	__s32 parent_pid;
	__u32 pid_count;
	__s32 pids[MAX_FILTER_PIDS];
	__u32 capacity; /* of each cell map */
	__u8 exclude_user, exclude_kernel;
	__u8 weigh;
	__u8 want_tid, want_cpu, want_cgroup, want_cgroup_v1;
	__u8 want_address, want_page_size, want_stack;
	__u8 pad[2];
};

/* One sample as the aggregation sees it, whether a perf event or a test made it. */
struct raw_sample {
	__u64 cookie;
	__u64 ip;
	__u64 period;
	__u64 data_src;
	__u64 weight;
	__u64 address; /* 0 if unknown */
	__u64 page_size;
	__u64 kernel;
};
