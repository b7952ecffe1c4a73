// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/access_keys.h"

#define NOT_AVAILABLE TEXT("N/A")

static const struct text *const level_names[LEVEL_MASK + 1] = {
	[LEVEL_L0] = TEXT("L0"),
	[LEVEL_L1] = TEXT("L1"),
	[LEVEL_L2] = TEXT("L2"),
	[LEVEL_L3] = TEXT("L3"),
	[LEVEL_L4] = TEXT("L4"),
	[LEVEL_L1_BUF] = TEXT("LFB/MAB"),
	[LEVEL_L2_BUF] = TEXT("L2 MHB"),
	[LEVEL_ANY_CACHE] = TEXT("Any cache"),
	[LEVEL_MSC] = TEXT("Memory-side Cache"),
	[LEVEL_RAM] = TEXT("RAM"),
	[LEVEL_PMEM] = TEXT("PMEM"),
	[LEVEL_CXL] = TEXT("CXL"),
	[LEVEL_IO] = TEXT("I/O"),
	[LEVEL_UNCACHED] = TEXT("Uncached"),
};

const struct text *access_mem(const struct access *access, struct buffer *text)
{
	const struct text *level = level_names[access->level & LEVEL_MASK];

	if (!level)
		return access->level & LEVEL_MISS ? TEXT("miss") : NOT_AVAILABLE;
	if (access->level & LEVEL_REMOTE)
		key_text_add(text, TEXT("Remote "));
	key_text_add(text, level);
	key_text_add(text, access->level & LEVEL_MISS ? TEXT(" miss") : TEXT(" hit"));
	return key_text_finish(text);
}

const struct text *access_locked(const struct access *access)
{
	if (access->locked == LOCKED_UNKNOWN)
		return NOT_AVAILABLE;
	return access->locked == LOCKED_YES ? TEXT("Yes") : TEXT("No");
}
