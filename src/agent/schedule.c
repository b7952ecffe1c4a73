// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/schedule.h"

/* The first drains come sooner, to correct the first period and catch what ends early. */
#define FIRST_GAP_NS (50 * NS_PER_MS)
#define LONGEST_GAP_NS (10 * NS_PER_SECOND)
/* A hot instruction gets its recipe at the drain after its first sample. */
#define RECIPE_GAP_NS (40 * NS_PER_MS)
#define RECIPE_GAP_SLOTS 4

void schedule_drained(struct schedule *schedule, uint64_t now, uint64_t records, uint64_t slot_ns)
{
	/* Data is mapped and unmapped far more often than code. */
	uint64_t longest = schedule->wants_address ? SCHEDULE_CHECK_NS : LONGEST_GAP_NS;
	uint64_t gap = slot_ns ? MAX(RECIPE_GAP_NS, RECIPE_GAP_SLOTS * slot_ns) :
				 MAX(2 * schedule->gap, FIRST_GAP_NS);

	schedule->gap = MIN(gap, longest);
	schedule->drained = schedule->checked = now;
	schedule->records = records;
}

void schedule_hurry(struct schedule *schedule)
{
	schedule->gap = MIN(schedule->gap, SCHEDULE_CHECK_NS);
}

uint64_t schedule_deadline(const struct schedule *schedule)
{
	return MIN(schedule->drained + schedule->gap, schedule->checked + SCHEDULE_CHECK_NS);
}

bool schedule_check(struct schedule *schedule, uint64_t now, uint64_t records)
{
	schedule->checked = now;
	return now >= schedule->drained + schedule->gap ||
	       records - schedule->records >= SCHEDULE_MAX_RECORDS;
}
