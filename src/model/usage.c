// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/usage.h"

#include <math.h>

#define SHORTEST_SECONDS 1e-6

const struct usage_desc usage_descs[USAGE_COUNT] = {
	[USAGE_ANON] = { "anon_bytes", "Anon", "Anonymous memory.", USAGE_BYTES },
	[USAGE_FILE] = { "file_bytes", "File", "Cached files and shared memory.", USAGE_BYTES },
	[USAGE_ANON_HUGE] = { "anon_huge_bytes", "Huge",
			      "Anonymous memory in transparent huge pages.", USAGE_BYTES },
	[USAGE_MINOR_FAULTS] = { "minor_faults", "Minor/s", "Page faults that needed no I/O.",
				 USAGE_EVENTS },
	[USAGE_MAJOR_FAULTS] = { "major_faults", "Major/s", "Page faults that needed I/O.",
				 USAGE_EVENTS },
	[USAGE_REFAULTS] = { "refaults", "Refault/s", "Evicted pages that were needed again.",
			     USAGE_EVENTS },
	[USAGE_STALL] = { "memory_stall_seconds", "Stalled",
			  "Time in which some task waited for reclaim, swap or a refault.",
			  USAGE_SECONDS },
	[USAGE_THROTTLED] = { "throttled_seconds", "Throttled",
			      "Time for which the CPU limit held tasks back.", USAGE_SECONDS },
};

void usage_add(struct usage *usage, enum usage_field field, double value, double seconds)
{
	if (isnan(value))
		return;
	seconds = MAX(seconds, SHORTEST_SECONDS);
	usage->sum[field] += usage_descs[field].unit == USAGE_BYTES ? value * seconds : value;
	usage->seconds[field] += seconds;
}

void usage_merge(struct usage *into, const struct usage *from)
{
	for (int field = 0; field < USAGE_COUNT; field++) {
		into->sum[field] += from->sum[field];
		into->seconds[field] += from->seconds[field];
	}
}

double usage_value(const struct usage *usage, enum usage_field field)
{
	if (usage->seconds[field] <= 0)
		return NAN;
	if (usage_descs[field].unit == USAGE_BYTES)
		return round(usage->sum[field] / usage->seconds[field]);
	return usage->sum[field];
}

double usage_huge_share(const struct usage *usage)
{
	double anon = usage_value(usage, USAGE_ANON), huge = usage_value(usage, USAGE_ANON_HUGE);

	/* The kernel updates the two apart. */
	return anon > 0 && huge >= 0 ? MIN(huge / anon, 1) : NAN;
}
