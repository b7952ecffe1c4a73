// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/tally.h"

#include <strings.h>

/* clang-format off */
const struct group_desc group_descs[GROUP_COUNT] = {
	[GROUP_OP] = { "op", "Mem Op", "what the instruction did", OP_OTHER + 1, {
		[OP_LOAD] = { "load", "Load" },
		[OP_STORE] = { "store", "Store" },
		[OP_LOAD_STORE] = { "load_store", "Ld+St" },
		[OP_PREFETCH] = { "prefetch", "Pfetch" },
		[OP_EXEC] = { "exec", "Exec" },
		[OP_NONE] = { "none", "NoMem" },
		[OP_OTHER] = { "other", "Other" },
	} },
	[GROUP_CACHE] = { "cache", "Cache", "the cache that held the data", CACHE_OTHER + 1, {
		[CACHE_L1] = { "l1", "L1" },
		[CACHE_L2] = { "l2", "L2" },
		[CACHE_L3] = { "l3", "L3" },
		[CACHE_L4] = { "l4", "L4" },
		[CACHE_L1_BUF] = { "l1_buf", "L1-buf" },
		[CACHE_L2_BUF] = { "l2_buf", "L2-buf" },
		[CACHE_PEER] = { "peer", "Peer" },
		[CACHE_OTHER] = { "other", "Other" },
	} },
	[GROUP_MEMORY] = { "memory", "Memory", "the memory that held it, when no cache did",
			   MEMORY_OTHER + 1, {
		[MEMORY_RAM] = { "ram", "RAM" },
		[MEMORY_REMOTE_RAM] = { "remote_ram", "RmtRAM" },
		[MEMORY_MSC] = { "msc", "MSC" },
		[MEMORY_UNCACHED] = { "uncached", "Uncach" },
		[MEMORY_CXL] = { "cxl", "CXL" },
		[MEMORY_IO] = { "io", "IO" },
		[MEMORY_PMEM] = { "pmem", "PMEM" },
		[MEMORY_OTHER] = { "other", "Other" },
	} },
	[GROUP_SNOOP] = { "snoop", "Snoop", "what other cores' caches answered", SNOOP_OTHER + 1, {
		[SNOOP_HIT] = { "hit", "Hit" },
		[SNOOP_HITM] = { "hitm", "HitM" },
		[SNOOP_MISS] = { "miss", "Miss" },
		[SNOOP_OTHER] = { "other", "Other" },
	} },
	[GROUP_DTLB] = { "dtlb", "D-TLB", "how the address was translated", DTLB_OTHER + 1, {
		[DTLB_L1_HIT] = { "l1_hit", "L1-Hit" },
		[DTLB_L2_HIT] = { "l2_hit", "L2-Hit" },
		[DTLB_ANY_HIT] = { "any_hit", "L?-Hit" },
		[DTLB_MISS] = { "miss", "Miss" },
		[DTLB_OTHER] = { "other", "Other" },
	} },
};
/* clang-format on */

int group_find(const char *name)
{
	for (int group = 0; group < GROUP_COUNT; group++)
		if (!strcasecmp(name, group_descs[group].name))
			return group;
	return -ENOENT;
}

int bucket_find(enum group group, const char *name)
{
	for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
		if (!strcasecmp(name, group_descs[group].buckets[bucket].name))
			return (int)bucket;
	return -ENOENT;
}

void tally_add(struct tally *sum, const struct tally *part)
{
	sum->samples += part->samples;
	sum->period += part->period;
	sum->cost += part->cost;
	for (int group = 0; group < GROUP_COUNT; group++)
		for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			sum->bucket[group][bucket] += part->bucket[group][bucket];
}

void tally_scale(struct tally *tally, double factor)
{
	tally->samples *= factor;
	tally->period *= factor;
	tally->cost *= factor;
	for (int group = 0; group < GROUP_COUNT; group++)
		for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			tally->bucket[group][bucket] *= factor;
}
