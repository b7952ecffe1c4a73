/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The one classifier: a perf data_src word in, one bucket of each group out. */
#pragma once

#include <linux/types.h>

enum group {
	GROUP_OP,
	GROUP_CACHE,
	GROUP_MEMORY,
	GROUP_SNOOP,
	GROUP_DTLB,
	/* The rest are not in a data_src word. They come from probing, or follow from the others.
	 */
	ACCESS_GROUPS,
	GROUP_LEVEL = ACCESS_GROUPS,
	GROUP_PATTERN,
	GROUP_COUNT
};

#define GROUP_BIT(group) (1U << (group))
#define ALL_GROUPS (GROUP_BIT(GROUP_COUNT) - 1)
#define PMU_GROUPS (ALL_GROUPS & ~GROUP_BIT(GROUP_PATTERN))
#define PROBED_GROUPS (GROUP_BIT(GROUP_LEVEL) | GROUP_BIT(GROUP_PATTERN))
#define MAX_BUCKETS 8

/* Buckets are numbered in display order, and each group ends in its "other". */
enum { OP_LOAD, OP_STORE, OP_LOAD_STORE, OP_PREFETCH, OP_EXEC, OP_NONE, OP_OTHER };
enum {
	CACHE_L1,
	CACHE_L2,
	CACHE_L3,
	CACHE_L4,
	CACHE_L1_BUF,
	CACHE_L2_BUF,
	CACHE_PEER,
	CACHE_OTHER
};
enum {
	MEMORY_RAM,
	MEMORY_REMOTE_RAM,
	MEMORY_MSC,
	MEMORY_UNCACHED,
	MEMORY_CXL,
	MEMORY_IO,
	MEMORY_PMEM,
	MEMORY_OTHER
};
enum { SNOOP_HIT, SNOOP_HITM, SNOOP_MISS, SNOOP_OTHER };
enum { DTLB_L1_HIT, DTLB_L2_HIT, DTLB_ANY_HIT, DTLB_MISS, DTLB_OTHER };
enum { SERVED_CACHE, SERVED_RAM, SERVED_PEER, SERVED_NONE, SERVED_OTHER };
enum {
	PATTERN_SAME,
	PATTERN_SEQUENTIAL,
	PATTERN_STRIDED,
	PATTERN_RANDOM,
	PATTERN_CHASE,
	PATTERN_NONE,
	PATTERN_OTHER
};

/* The kernel's lvl_num values, repeated because distribution headers lack the newer ones. */
enum level {
	LEVEL_UNSET,
	LEVEL_L1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_L2_BUF,
	LEVEL_MSC,
	LEVEL_L0,
	LEVEL_UNCACHED,
	LEVEL_CXL,
	LEVEL_IO,
	LEVEL_ANY_CACHE,
	LEVEL_L1_BUF,
	LEVEL_RAM,
	LEVEL_PMEM,
	LEVEL_NA,
	LEVEL_MASK = 0x0f,
	LEVEL_REMOTE = 0x10,
	LEVEL_MISS = 0x20,
	LEVEL_PEER = 0x40, /* Arm: another core had the line, whether modified or not */
};

enum locked { LOCKED_UNKNOWN, LOCKED_NO, LOCKED_YES };

/* What is known of one memory access. */
struct access {
	__u8 bucket[ACCESS_GROUPS];
	__u8 level;  /* enum level with its flags, for the `mem` key */
	__u8 locked; /* enum locked */
	__u8 size;   /* bytes touched, 0 if unknown; data_src does not tell */
};
_Static_assert(sizeof(struct access) == 8, "struct access is part of a map key");

/* Bits of the fields of data_src, each counted from the start of its field. */
enum { SRC_OP_LOAD = 2, SRC_OP_STORE = 4, SRC_OP_PREFETCH = 8, SRC_OP_EXEC = 0x10 };
enum { SRC_SNOOP_HIT = 4, SRC_SNOOP_MISS = 8, SRC_SNOOP_HITM = 0x10 };
enum { SRC_SNOOPX_PEER = 2 };
enum { SRC_LOCK_NA = 1, SRC_LOCK_LOCKED = 2 };
enum {
	SRC_TLB_HIT = 2,
	SRC_TLB_MISS = 4,
	SRC_TLB_L1 = 8,
	SRC_TLB_L2 = 0x10,
	SRC_TLB_WALKER = 0x20
};
enum { SRC_HOPS_SAME_NODE = 1 };
enum {
	SRC_LVL_HIT = 2,
	SRC_LVL_MISS = 4,
	SRC_LVL_L1 = 8,
	SRC_LVL_LFB = 0x10,
	SRC_LVL_L2 = 0x20,
	SRC_LVL_L3 = 0x40,
	SRC_LVL_LOCAL_RAM = 0x80,
	SRC_LVL_REMOTE_RAM = 0x300,
	SRC_LVL_REMOTE_CACHE = 0xc00,
	SRC_LVL_IO = 0x1000,
	SRC_LVL_UNCACHED = 0x2000,
};

static inline struct access access_unknown(void)
{
	return (struct access){
		.bucket = { OP_OTHER, CACHE_OTHER, MEMORY_OTHER, SNOOP_OTHER, DTLB_OTHER },
	};
}

static inline __u8 classify_op(__u32 op)
{
	if (op == SRC_OP_LOAD)
		return OP_LOAD;
	if (op == SRC_OP_STORE)
		return OP_STORE;
	if (op == (SRC_OP_LOAD | SRC_OP_STORE))
		return OP_LOAD_STORE;
	if (op & SRC_OP_PREFETCH)
		return OP_PREFETCH;
	return op & SRC_OP_EXEC ? OP_EXEC : OP_OTHER;
}

static inline __u8 classify_snoop(__u32 snoop, __u8 level)
{
	if (snoop == SRC_SNOOP_HITM)
		return SNOOP_HITM;
	if (snoop == SRC_SNOOP_HIT || (level & LEVEL_PEER))
		return SNOOP_HIT;
	return snoop == SRC_SNOOP_MISS ? SNOOP_MISS : SNOOP_OTHER;
}

static inline __u8 classify_dtlb(__u32 dtlb)
{
	if (dtlb == (SRC_TLB_HIT | SRC_TLB_L1))
		return DTLB_L1_HIT;
	if (dtlb == (SRC_TLB_HIT | SRC_TLB_L2))
		return DTLB_L2_HIT;
	/* The second is how perf spells an Arm translation that needed no walk. */
	if (dtlb == (SRC_TLB_HIT | SRC_TLB_L1 | SRC_TLB_L2) ||
	    dtlb == (SRC_TLB_HIT | SRC_TLB_WALKER))
		return DTLB_ANY_HIT;
	return dtlb & SRC_TLB_MISS ? DTLB_MISS : DTLB_OTHER;
}

/* Older kernels, AMD on 6.1 and Intel's stores fill only the legacy mask. */
static inline __u8 classify_legacy_level(__u32 legacy)
{
	if (legacy & SRC_LVL_L1)
		return LEVEL_L1;
	if (legacy & SRC_LVL_LFB)
		return LEVEL_L1_BUF;
	if (legacy & SRC_LVL_L2)
		return LEVEL_L2;
	if (legacy & SRC_LVL_L3)
		return LEVEL_L3;
	if (legacy & SRC_LVL_LOCAL_RAM)
		return LEVEL_RAM;
	if (legacy & SRC_LVL_REMOTE_CACHE)
		return LEVEL_ANY_CACHE;
	if (legacy & SRC_LVL_IO)
		return LEVEL_IO;
	return legacy & SRC_LVL_UNCACHED ? LEVEL_UNCACHED : LEVEL_UNSET;
}

/* Reconciles the legacy mask, lvl_num, remote and hops into one level with flags. */
static inline __u8 classify_level(__u64 data_src)
{
	__u32 legacy = (data_src >> 5) & 0x3fff;
	__u8 level = (data_src >> 33) & LEVEL_MASK;
	__u8 remote = (data_src >> 37) & 1 ? LEVEL_REMOTE : 0;
	__u8 miss = (legacy & (SRC_LVL_HIT | SRC_LVL_MISS)) == SRC_LVL_MISS ? LEVEL_MISS : 0;

	if (legacy & SRC_LVL_REMOTE_RAM)
		return LEVEL_RAM | LEVEL_REMOTE | miss;
	if (level == LEVEL_UNSET || level == LEVEL_NA)
		level = classify_legacy_level(legacy);
	if (level == LEVEL_UNSET)
		return miss;
	/* Zen 3 cannot tell its own L3 from a neighbour core's cache, and says both. */
	if (level == LEVEL_ANY_CACHE && (legacy & SRC_LVL_L3) && !remote)
		level = LEVEL_L3;
	if (level == LEVEL_RAM && ((data_src >> 43) & 7) == SRC_HOPS_SAME_NODE)
		remote = 0;
	return level | remote | miss;
}

static inline __u8 classify_cache(__u8 level)
{
	__u8 local;

	if (level & LEVEL_PEER)
		return CACHE_PEER;
	switch (level & ~LEVEL_REMOTE) {
	case LEVEL_L0:
	case LEVEL_L1:
		local = CACHE_L1;
		break;
	case LEVEL_L2:
		local = CACHE_L2;
		break;
	case LEVEL_L3:
		local = CACHE_L3;
		break;
	case LEVEL_L4:
		local = CACHE_L4;
		break;
	case LEVEL_L1_BUF:
		local = CACHE_L1_BUF;
		break;
	case LEVEL_L2_BUF:
		local = CACHE_L2_BUF;
		break;
	case LEVEL_ANY_CACHE:
		return CACHE_PEER;
	default:
		return CACHE_OTHER;
	}
	return level & LEVEL_REMOTE ? CACHE_PEER : local;
}

static inline __u8 classify_memory(__u8 level)
{
	switch (level & ~LEVEL_REMOTE) {
	case LEVEL_RAM:
		return level & LEVEL_REMOTE ? MEMORY_REMOTE_RAM : MEMORY_RAM;
	case LEVEL_MSC:
		return MEMORY_MSC;
	case LEVEL_UNCACHED:
		return MEMORY_UNCACHED;
	case LEVEL_CXL:
		return MEMORY_CXL;
	case LEVEL_IO:
		return MEMORY_IO;
	case LEVEL_PMEM:
		return MEMORY_PMEM;
	default:
		return MEMORY_OTHER;
	}
}

static inline __u8 classify_lock(__u32 lock)
{
	if (lock & SRC_LOCK_LOCKED)
		return LOCKED_YES;
	return lock & SRC_LOCK_NA ? LOCKED_UNKNOWN : LOCKED_NO;
}

static inline struct access classify(__u64 data_src)
{
	__u8 level =
		classify_level(data_src) | ((data_src >> 38) & SRC_SNOOPX_PEER ? LEVEL_PEER : 0);

	return (struct access){
		.bucket[GROUP_OP] = classify_op(data_src & 0x1f),
		.bucket[GROUP_CACHE] = classify_cache(level),
		.bucket[GROUP_MEMORY] = classify_memory(level),
		.bucket[GROUP_SNOOP] = classify_snoop((data_src >> 19) & 0x1f, level),
		.bucket[GROUP_DTLB] = classify_dtlb((data_src >> 26) & 0x7f),
		.level = level,
		.locked = data_src ? classify_lock((data_src >> 24) & 3) : LOCKED_UNKNOWN,
	};
}
