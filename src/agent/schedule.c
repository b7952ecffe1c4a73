// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/schedule.h"

/* The first drains come sooner, to correct the first period and catch what ends early. */
#define FIRST_GAP_NS (50 * NS_PER_MS)

void pace_drained(struct pace *pace, uint64_t now)
{
	pace->gap = MIN(MAX(2 * pace->gap, FIRST_GAP_NS), pace->longest);
	pace->drained = pace->looked = now;
	pace->records = 0;
}

void pace_hurry(struct pace *pace)
{
	pace->gap = MIN(pace->gap, PACE_LOOK_NS);
}

uint64_t pace_deadline(const struct pace *pace)
{
	return MIN(pace->drained + pace->gap, pace->looked + PACE_LOOK_NS);
}

bool pace_look(struct pace *pace, uint64_t now)
{
	pace->looked = now;
	return now >= pace->drained + pace->gap || pace->records >= PACE_MAX_RECORDS;
}
