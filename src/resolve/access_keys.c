// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/access_keys.h"

#define NOT_AVAILABLE "N/A"

static const char *const level_names[LEVEL_MASK + 1] = {
	[LEVEL_L0] = "L0",
	[LEVEL_L1] = "L1",
	[LEVEL_L2] = "L2",
	[LEVEL_L3] = "L3",
	[LEVEL_L4] = "L4",
	[LEVEL_L1_BUF] = "LFB/MAB",
	[LEVEL_L2_BUF] = "L2 MHB",
	[LEVEL_ANY_CACHE] = "Any cache",
	[LEVEL_MSC] = "Memory-side Cache",
	[LEVEL_RAM] = "RAM",
	[LEVEL_PMEM] = "PMEM",
	[LEVEL_CXL] = "CXL",
	[LEVEL_IO] = "I/O",
	[LEVEL_UNCACHED] = "Uncached",
};

const char *access_mem(const struct access *access, struct phrase *text)
{
	const char *level = level_names[access->level & LEVEL_MASK];

	if (!level)
		return access->level & LEVEL_MISS ? "miss" : NOT_AVAILABLE;
	if (access->level & LEVEL_REMOTE)
		phrase_add(text, "Remote ");
	phrase_add(text, level);
	phrase_add(text, access->level & LEVEL_MISS ? " miss" : " hit");
	return phrase_finish(text);
}

const char *access_locked(const struct access *access)
{
	if (access->locked == LOCKED_UNKNOWN)
		return NOT_AVAILABLE;
	return access->locked == LOCKED_YES ? "Yes" : "No";
}
