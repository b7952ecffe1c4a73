// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/tally.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A footprint gives way to a smaller one when it has faded so many times more. */
#define STALE_FOOTPRINT 8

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
	[GROUP_LEVEL] = { "level", "Served by", "cache, RAM or another CPU; by probing or a PMU",
			  SERVED_OTHER + 1, {
		[SERVED_CACHE] = { "cache", "Cache" },
		[SERVED_RAM] = { "ram", "RAM" },
		[SERVED_PEER] = { "peer", "Peer" },
		[SERVED_NONE] = { "none", "NoMem" },
		[SERVED_OTHER] = { "other", "Unknown" },
	} },
	[GROUP_PATTERN] = { "pattern", "Pattern", "how one address follows another; by probing",
			    PATTERN_OTHER + 1, {
		[PATTERN_SAME] = { "same", "Same" },
		[PATTERN_SEQUENTIAL] = { "sequential", "Seq" },
		[PATTERN_STRIDED] = { "strided", "Stride" },
		[PATTERN_RANDOM] = { "random", "Random" },
		[PATTERN_CHASE] = { "chase", "Chase" },
		[PATTERN_NONE] = { "none", "NoMem" },
		[PATTERN_OTHER] = { "other", "Unknown" },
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

int group_take(const char **name)
{
	for (int group = 0; group < GROUP_COUNT; group++) {
		size_t length = strlen(group_descs[group].name);

		if (!strncasecmp(*name, group_descs[group].name, length) &&
		    (*name)[length] == '.') {
			*name += length + 1;
			return group;
		}
	}
	return -ENOENT;
}

static void add_footprint(struct tally *sum, uint64_t footprint, double weight)
{
	if (!footprint || (sum->footprint && weight * STALE_FOOTPRINT < sum->footprint_weight))
		return;
	if (footprint >= sum->footprint || sum->footprint_weight * STALE_FOOTPRINT < weight) {
		sum->footprint = footprint;
		sum->footprint_weight = weight;
	}
}

static void add_stride(struct tally *sum, int64_t stride, double weight)
{
	if (!stride)
		return;
	sum->stride_weight += stride == sum->stride ? weight : -weight;
	if (sum->stride_weight < 0 || !sum->stride) {
		sum->stride = stride;
		sum->stride_weight = fabs(sum->stride_weight);
	}
}

void tally_add_votes(struct tally *sum, const struct tally *part)
{
	add_footprint(sum, part->footprint, part->footprint_weight);
	add_stride(sum, part->stride, part->stride_weight);
}

void tally_add(struct tally *sum, const struct tally *part)
{
	tally_add_votes(sum, part);
	sum->probes += part->probes;
	sum->samples += part->samples;
	sum->period += part->period;
	sum->cost += part->cost;
	for (int group = 0; group < GROUP_COUNT; group++)
		for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			sum->bucket[group][bucket] += part->bucket[group][bucket];
}

void tally_deduct(struct tally *whole, const struct tally *parts)
{
	whole->probes = MAX(whole->probes - parts->probes, 0);
	whole->samples = MAX(whole->samples - parts->samples, 0);
	whole->period = MAX(whole->period - parts->period, 0);
	whole->cost = MAX(whole->cost - parts->cost, 0);
	for (int group = 0; group < GROUP_COUNT; group++) {
		double *costs = whole->bucket[group], left = whole->cost;
		unsigned int other = group_descs[group].count - 1;

		for (unsigned int i = 0; i < other; i++) {
			costs[i] = MIN(MAX(costs[i] - parts->bucket[group][i], 0), left);
			left -= costs[i];
		}
		costs[other] = left;
	}
}

void tally_scale(struct tally *tally, double factor)
{
	tally->samples *= factor;
	tally->period *= factor;
	tally->cost *= factor;
	tally->probes *= factor;
	tally->footprint_weight *= factor;
	tally->stride_weight *= factor;
	for (int group = 0; group < GROUP_COUNT; group++)
		for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			tally->bucket[group][bucket] *= factor;
}

/* With a PMU this is all there is to know. With the timer it tells only `none` from `other`. */
static unsigned int level_of(const struct access *access)
{
	const __u8 *bucket = access->bucket;

	if (bucket[GROUP_OP] == OP_NONE)
		return SERVED_NONE;
	if (bucket[GROUP_SNOOP] == SNOOP_HITM || bucket[GROUP_CACHE] == CACHE_PEER)
		return SERVED_PEER;
	if (bucket[GROUP_CACHE] != CACHE_OTHER)
		return SERVED_CACHE;
	return bucket[GROUP_MEMORY] == MEMORY_OTHER || bucket[GROUP_MEMORY] == MEMORY_IO ||
			       bucket[GROUP_MEMORY] == MEMORY_UNCACHED ?
		       SERVED_OTHER :
		       SERVED_RAM;
}

/* What rounding leaves goes to the largest part, so that the parts sum exactly. */
static void split(double *buckets, double cost, const float *shares, size_t count)
{
	size_t largest = 0;
	double left = cost;

	for (size_t i = 0; i < count; i++)
		if (shares[i] > shares[largest])
			largest = i;
	for (size_t i = 0; i < count; i++) {
		double part = i == largest ? 0 : floor(cost * shares[i]);

		buckets[i] += part;
		left -= part;
	}
	buckets[largest] += left;
}

void tally_place(struct tally *tally, double cost, unsigned int groups, const struct access *access,
		 const struct probed *probed)
{
	bool no_access = access->bucket[GROUP_OP] == OP_NONE;

	for_each_group (group, groups & ~PROBED_GROUPS)
		tally->bucket[group][access->bucket[group]] += cost;
	if (probed) {
		split(tally->bucket[GROUP_LEVEL], cost, probed->level, ARRAY_SIZE(probed->level));
		split(tally->bucket[GROUP_PATTERN], cost, probed->pattern,
		      ARRAY_SIZE(probed->pattern));
		tally->probes += probed->probes;
		add_footprint(tally, probed->footprint, 1);
		add_stride(tally, probed->stride,
			   cost * (probed->pattern[PATTERN_SEQUENTIAL] +
				   probed->pattern[PATTERN_STRIDED]));
		return;
	}
	if (groups & GROUP_BIT(GROUP_LEVEL))
		tally->bucket[GROUP_LEVEL][level_of(access)] += cost;
	if (groups & GROUP_BIT(GROUP_PATTERN))
		tally->bucket[GROUP_PATTERN][no_access ? PATTERN_NONE : PATTERN_OTHER] += cost;
}

double tally_regular_cost(const struct tally *tally)
{
	return tally->bucket[GROUP_PATTERN][PATTERN_SEQUENTIAL] +
	       tally->bucket[GROUP_PATTERN][PATTERN_STRIDED];
}
