// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/access.h"

#include <linux/perf_event.h>

#include "classify.h"

enum event_bit {
	EVENT_L1_ACCESS = BIT(2),
	EVENT_L1_REFILL = BIT(3),
	EVENT_TLB_ACCESS = BIT(4),
	EVENT_TLB_WALK = BIT(5),
	EVENT_LAST_LEVEL_ACCESS = BIT(8),
	EVENT_LAST_LEVEL_MISS = BIT(9),
	EVENT_REMOTE = BIT(10),
	EVENT_L2_ACCESS = BIT(19),
	EVENT_L2_MISS = BIT(20),
	EVENT_MODIFIED = BIT(21),
	EVENT_RECENTLY_FETCHED = BIT(22),
	EVENT_SNOOPED = BIT(23),
};

#define OPERATION_EXTENDED_MASK 0xe2
#define OPERATION_EXTENDED 0x02
#define OPERATION_ATOMIC_OR_EXCLUSIVE 0x0c

#define SOURCE_CODES 19
#define MAX_PARTS 16

struct origin {
	uint8_t level; /* enum level with its flags */
	uint8_t snoop; /* 0 leaves it to the events */
};

struct spe_family {
	struct origin origins[SOURCE_CODES];
	bool unlisted_is_foreign; /* a record with another code is read as from an unknown CPU */
};

static const struct spe_family arm = { {
	[0] = { LEVEL_L1, PERF_MEM_SNOOP_NONE },
	[8] = { LEVEL_L2, PERF_MEM_SNOOP_NONE },
	[9] = { LEVEL_L2 | LEVEL_PEER },  /* another core */
	[10] = { LEVEL_L3 | LEVEL_PEER }, /* this cluster */
	[11] = { LEVEL_L3, SRC_SNOOP_HIT },
	[12] = { LEVEL_L3 | LEVEL_PEER }, /* another cluster */
	[13] = { LEVEL_ANY_CACHE | LEVEL_REMOTE | LEVEL_PEER },
	[14] = { LEVEL_RAM, PERF_MEM_SNOOP_NONE },
} };

static const struct spe_family ampere_one = { {
						      [0] = { LEVEL_L2 | LEVEL_PEER },
						      [3] = { LEVEL_L3, SRC_SNOOP_HIT },
						      [5] = { LEVEL_ANY_CACHE | LEVEL_REMOTE |
							      LEVEL_PEER },
						      [7] = { LEVEL_RAM, PERF_MEM_SNOOP_NONE },
						      [8] = { LEVEL_L1, PERF_MEM_SNOOP_NONE },
						      [9] = { LEVEL_L2, PERF_MEM_SNOOP_NONE },
					      },
					      true };

static const struct spe_family hip12 = { {
	[0] = { LEVEL_L2 | LEVEL_PEER },
	[1] = { LEVEL_L2 | LEVEL_PEER, SRC_SNOOP_HITM },
	[2] = { LEVEL_L3, SRC_SNOOP_HIT },
	[3] = { LEVEL_L3, SRC_SNOOP_HITM },
	[4] = { LEVEL_L3 | LEVEL_PEER },
	[5] = { LEVEL_L3 | LEVEL_PEER, SRC_SNOOP_HITM },
	[6] = { LEVEL_ANY_CACHE | LEVEL_REMOTE | LEVEL_PEER },
	[7] = { LEVEL_ANY_CACHE | LEVEL_REMOTE | LEVEL_PEER, SRC_SNOOP_HITM },
	[8] = { LEVEL_RAM, PERF_MEM_SNOOP_NONE },
	[9] = { LEVEL_RAM | LEVEL_REMOTE },
	[13] = { LEVEL_IO, PERF_MEM_SNOOP_NONE },
	[16] = { LEVEL_L2, PERF_MEM_SNOOP_NONE },
	[17] = { LEVEL_L2, SRC_SNOOP_HITM },
	[18] = { LEVEL_L1, PERF_MEM_SNOOP_NONE },
} };

static const struct {
	const struct spe_family *family;
	uint8_t implementer;
	uint16_t parts[MAX_PARTS];
} models[] = {
	/* Neoverse N1, N2 and V1 to V3; then Cortex-A and Cortex-X cores. */
	{ &arm,
	  0x41,
	  { 0xd0c, 0xd49, 0xd40, 0xd4f, 0xd84, 0xd44, 0xd4b, 0xd4c, 0xd4d, 0xd4e, 0xd81, 0xd82,
	    0xd85, 0xd87, 0xd89 } },
	{ &arm, 0x4e, { 0x010 } }, /* NVIDIA Olympus */
	{ &ampere_one, 0xc0, { 0xac4 } },
	{ &hip12, 0x48, { 0xd06 } },
};

/* From the core outward. */
static const struct cache_events {
	uint32_t access, miss;
	uint8_t level;
} caches[] = {
	{ EVENT_L1_ACCESS, EVENT_L1_REFILL, LEVEL_L1 },
	{ EVENT_L2_ACCESS, EVENT_L2_MISS, LEVEL_L2 },
	{ EVENT_LAST_LEVEL_ACCESS, EVENT_LAST_LEVEL_MISS, LEVEL_L3 },
};

const char *const spe_table_names[SPE_TABLES] = { "mem-loads", "mem-stores" };

const struct spe_family *spe_family_of(uint64_t midr)
{
	unsigned int implementer = midr >> 24 & 0xff, part = midr >> 4 & 0xfff;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		for (size_t j = 0; j < MAX_PARTS && models[i].parts[j]; j++)
			if (models[i].implementer == implementer && models[i].parts[j] == part)
				return models[i].family;
	return NULL;
}

/* A load takes its first hit, or else its deepest miss. A store takes the deepest cache named. */
static uint8_t level_by_events(uint32_t events, bool store)
{
	uint8_t level = LEVEL_UNSET;

	for (const struct cache_events *cache = caches; cache < caches + ARRAY_SIZE(caches);
	     cache++) {
		if (events & cache->miss) {
			level = cache->level | LEVEL_MISS;
		} else if (events & cache->access) {
			level = cache->level;
			if (!store)
				break;
		}
		if (!store && (events & EVENT_RECENTLY_FETCHED))
			return LEVEL_L1_BUF;
	}
	return level;
}

/* The events name no level beyond the caches, and perf leaves such a load as a miss. */
static bool left_the_caches(uint8_t level, uint32_t events)
{
	bool placed = (level & LEVEL_PEER) || ((level & LEVEL_MASK) && !(level & LEVEL_MISS));

	return !placed && (events & (EVENT_LAST_LEVEL_MISS | EVENT_REMOTE));
}

static struct origin origin_of(const struct spe_family *family, const struct spe_record *record)
{
	bool store = spe_table_of(record) == SPE_STORES;
	uint32_t events = record->events;
	struct origin origin = { 0 };

	/* Code 0 is a level like any other, so a missing packet must not pass for it. */
	if (family && (record->has & SPE_HAS_SOURCE) && record->source < SOURCE_CODES)
		origin = family->origins[record->source];
	if (family && family->unlisted_is_foreign && (record->has & SPE_HAS_SOURCE) &&
	    !origin.level)
		family = NULL;
	/* These CPUs do not follow a store beyond the store buffer. */
	if (family && store)
		return (struct origin){ events & EVENT_REMOTE ? LEVEL_REMOTE : 0 };
	if (!(origin.level & LEVEL_MASK))
		origin.level |= level_by_events(events, store);
	if (!origin.snoop && (events & EVENT_SNOOPED))
		origin.snoop = events & EVENT_MODIFIED ? SRC_SNOOP_HITM : SRC_SNOOP_HIT;
	if (!store && left_the_caches(origin.level, events))
		origin.level = events & EVENT_SNOOPED ? LEVEL_ANY_CACHE : LEVEL_RAM;
	if (events & EVENT_REMOTE)
		origin.level |= LEVEL_REMOTE;
	return origin;
}

static unsigned int dtlb_of(uint32_t events)
{
	if (events & EVENT_TLB_WALK)
		return SRC_TLB_WALKER | SRC_TLB_MISS;
	return events & EVENT_TLB_ACCESS ? SRC_TLB_WALKER | SRC_TLB_HIT : PERF_MEM_TLB_NA;
}

static bool is_locked(uint8_t operation)
{
	return (operation & OPERATION_EXTENDED_MASK) == OPERATION_EXTENDED &&
	       (operation & OPERATION_ATOMIC_OR_EXCLUSIVE);
}

uint64_t spe_data_src(const struct spe_family *family, const struct spe_record *record)
{
	struct origin origin = origin_of(family, record);
	const union perf_mem_data_src word = {
		.mem_op = spe_table_of(record) == SPE_STORES ? SRC_OP_STORE : SRC_OP_LOAD,
		.mem_lvl = origin.level & LEVEL_MISS ? SRC_LVL_MISS : SRC_LVL_HIT,
		.mem_lvl_num = origin.level & LEVEL_MASK,
		.mem_remote = !!(origin.level & LEVEL_REMOTE),
		.mem_snoop = origin.snoop,
		.mem_snoopx = origin.level & LEVEL_PEER ? SRC_SNOOPX_PEER : 0,
		.mem_lock = is_locked(record->operation) ? SRC_LOCK_LOCKED : 0,
		.mem_dtlb = dtlb_of(record->events),
	};

	return word.val;
}

/* The record that PERF_AUX_FLAG_PARTIAL speaks of has no end, so the decoder counts it. */
void spe_count_flags(uint64_t flags, uint64_t counters[COUNTER_COUNT])
{
	counters[COUNTER_TRUNCATED] += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	counters[COUNTER_COLLIDED] += !!(flags & PERF_AUX_FLAG_COLLISION);
}
