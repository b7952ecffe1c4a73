/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps that BPF fills and userspace drains. */
#pragma once

#include "classify.h"

#define MAX_STREAMS 8
#define MAX_STACK_DEPTH 127
#define SHORT_STACK_DEPTH 24
#define COLD_SHIFT 21
#define CGROUP_PATH_BYTES 512
#define CGROUP_NAME_BYTES 256
#define CGROUP_HIERARCHY_SHIFT 56
#define RECENT_LINES 16384
#define MAX_FILTER_PIDS 64
#define PEEK_BYTES 4096

/* How to read an event's samples. It rides in the attach cookie, above the stream's number. */
enum stream_kind {
	STREAM_TIMER,
	STREAM_FAULTS,
	STREAM_LOADS,
	STREAM_STORES, /* some kernels label E-core stores as loads, so the event decides */
	STREAM_OPS,    /* IBS: most samples are no memory operation */
	STREAM_SPE,    /* loads and stores, which go to an AUX buffer and never to BPF */
};

/* Its cells hold no samples, but say whose a thread is: .ip is the thread's id in the initial
 * namespace, .image is whether the filters want it, and .time is the last time that this was so. */
#define THREAD_STREAM MAX_STREAMS

#define STREAM_COOKIE(number, kind) ((number) | (kind) << 8)

enum cell_flag {
	CELL_KERNEL = 1 << 0,
	CELL_OVERFLOW = 1 << 1,
	CELL_ADDRESS = 1 << 2,
	CELL_COLD = 1 << 3,
	CELL_NO_RECIPE = 1 << 4, /* userspace has yet to decode this IP */
	CELL_STACK_CUT = 1 << 5,
	CELL_GUEST = 1 << 6,
	CELL_UPDATE = 1 << 7, /* see RECIPE_UPDATE */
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
	__u32 layout; /* changes with the mappings; 0 where that cannot matter */
	__u8 stream;
	__u8 flags;
	__u16 page_shift : 6;
	__u16 data_node : 9;  /* plus 1; 0 if unknown */
	__u16 fixed_code : 1; /* the IP is in the kernel or the main program, which stay put */
	__u64 cgroup;
	__u64 cgroup_v1; /* with the hierarchy's number in its top byte */
	__s32 tid;
	__s32 cpu;
	__u64 stack; /* key of the stack map */
	__u64 address;
};
_Static_assert(sizeof(struct cell_key) == 88, "struct cell_key has no hidden padding");

#define MAPPING_CONFIRMED (1ULL << 63)

struct cell {
	__u64 samples, period, cost;
	__u64 time;		  /* of the first sample, to look up the mappings that held then */
	__u64 inode, file_offset; /* of the IP, if file_offset has the bit MAPPING_CONFIRMED */
	__u64 slots;		  /* see struct sample; cut off unless addresses are wanted */
};

struct stack {
	__u16 kernel_depth, user_depth;
	__u32 incomplete; /* it ends before the thread's entry */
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
	__u64 late, skipped; /* timer ticks */
	__u64 next_tick;
	__u64 busy_ns; /* in the program, scaled up from the samples that were timed */
	__u32 round, round_samples;
};

/* The maps that exist twice: BPF fills one side while userspace empties the other. */
enum map_pair { CELL_MAP, STACK_MAP, CGROUP_MAP, MAP_PAIRS };

struct map_shape {
	__u64 key_size, value_size;
	__u64 capacity; /* 0 if the view has no use for this map */
};

/* Shared memory. What every sample reads has a cache line apart from what some samples write. */
struct control {
	__u32 side;
	__u32 round;	   /* counts userspace's steering steps */
	__u64 launch_time; /* with settings.descendants: the launcher's older children do not count
			    */
	__s32 launcher;	   /* in the initial PID namespace */
	__u32 sideband_at_risk; /* either side raises it, and userspace clears it */
	__u32 cuts_stacks;	/* after SHORT_STACK_DEPTH user frames */
	__u32 pad[9];
	struct side_state {
		__u32 used[MAP_PAIRS];
		__u32 woken;
		__u64 programs; /* new ones announced */
		__u64 slot_ns;	/* follows the period, and is constant while the side fills */
	} sides[2];
};

/* Why BPF woke userspace. */
enum wake_reason { WAKE_FILLING, WAKE_BURST, WAKE_PROGRAM, WAKE_UNWIND };

/* What the peek program leaves for its caller. */
struct peek {
	__u64 time;	    /* the kernel's clock, which a time namespace does not shift */
	__s64 clock_offset; /* what the caller's time namespace adds to it */
	__s32 pid;	    /* the caller's, in the initial namespace */
	__u8 has_sample_flags, counts_layouts;
	__u64 page_table; /* the caller's */
	__u64 page;	  /* what page_walk() makes of the address, if no bytes were asked for */
	__u8 bytes[PEEK_BYTES];
};

/* Constant once loaded, so the verifier removes the code of whatever is off. */
struct settings {
	__u64 cgroup_id;	/* filter; 0 is off */
	__u64 slot_ns;		/* 0 unless a timer collects addresses */
	__u32 cgroup_hierarchy; /* of cgroup_id; 0 is the unified one */
	__u32 pid_namespace;	/* inode of ours, 0 if that is the initial one */
	__u32 pid_count;
	__s32 pids[MAX_FILTER_PIDS];
	__u32 capacity[MAP_PAIRS];
	__u32 burst; /* samples on one CPU in one round that call for a longer period; 0 is off */
	__u8 kinds;  /* bit n is set if some stream is of kind n */
	__u8 descendants; /* filter: only what control.launcher started */
	__u8 exclude_user, exclude_kernel;
	__u8 weigh;
	__u8 max_stack;	  /* the most entries that the kernel gives us of one call chain */
	__u8 pool_kernel; /* kernel code has the same cells in every process */
	__u8 page_shift;
	__u8 address_bits; /* of a program's addresses */
	__u8 want_candidates;
	__u8 want_tid, want_cpu, want_cgroup, want_cgroup_v1;
	__u8 want_address, want_page_size, want_data_node, want_stack;
};

/* Per CPU. Twice the room, as the verifier cannot tell that offset and size shrink together. */
struct stack_scratch {
	struct stack stack;
	__u64 spare[MAX_STACK_DEPTH];
};

/* A sample may interrupt the programs that describe threads. */
enum { SCRATCH_OF_SAMPLES, SCRATCH_OF_THREADS, CGROUP_SCRATCHES };

struct cgroup_scratch {
	struct cgroup_path path;
	char spare[CGROUP_NAME_BYTES];
	/* The keys of the last sample on this CPU, and what they hold for. */
	__u64 cgroup, cgroup_v1;
	__u64 css_set;
	__u32 tid, round, side;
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
