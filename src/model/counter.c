// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/counter.h"

const struct counter_desc counter_descs[COUNTER_COUNT] = {
	[COUNTER_MAP] = { "map", "samples for which not even the coarsest cell had room", true },
	[COUNTER_SKIPPED] = { "skipped", "samples for which the kernel did not run BPF", true },
	[COUNTER_THROTTLED] = { "throttled",
				"times the kernel paused sampling; each hides an unknown number",
				true },
	[COUNTER_BYPASSED] = { "bypassed", "hardware records that went around BPF", true },
	[COUNTER_RECORDING] = { "recording", "samples that the recording says it lost", true },
	[COUNTER_MEMORY] = { "memory", "samples dropped because an allocation failed", true },
	[COUNTER_SIDEBAND] = { "sideband", "lost records of processes and their mappings", false },
	[COUNTER_OVERFLOW] = { "overflow", "samples kept in [overflow] rows", false },
	[COUNTER_NOT_MEMORY] = { "not_memory", "IBS or SPE samples that were no memory operation",
				 false },
	[COUNTER_LATE] = { "late", "timer ticks passed over with interrupts off or the vCPU paused",
			   false },
	[COUNTER_STACK_CUT] = { "stack_cut", "samples whose stack was deeper than the limit",
				false },
	[COUNTER_STACK_LOST] = { "stack_lost", "samples kept without their stack", false },
	[COUNTER_STACK_DROPPED] = { "stack_dropped",
				    "samples whose stack did not fit in memory or in the dump",
				    false },
	[COUNTER_EVICTED] = { "evicted",
			      "times a sample lost its instruction, address or row to save memory",
			      false },
	[COUNTER_UNNAMED] = { "unnamed", "samples whose function has no name", false },
	[COUNTER_ACCESSES] = { "accesses", "samples that may have touched data, when a view asks",
			       false },
	[COUNTER_ADDRESSED] = { "addressed", "accesses whose data address is known", false },
	[COUNTER_ENABLED_NS] = { "enabled_ns", "time for which hardware events were wanted",
				 false },
	[COUNTER_RUNNING_NS] = { "running_ns", "the part of it in which they had a counter",
				 false },
	[COUNTER_NAME_LATE] = { "name_late",
				"samples whose names had not come when their dump was due", false },
	[COUNTER_STACK_INCOMPLETE] = { "stack_incomplete",
				       "samples whose stack ends before the thread's entry",
				       false },
	[COUNTER_TRUNCATED] = { "truncated",
				"times an SPE buffer was full; each hides an unknown number",
				true },
	[COUNTER_COLLIDED] = { "collided",
			       "SPE buffers during which a sample fell due before the last had ended",
			       true },
	[COUNTER_DAMAGED] = { "damaged", "SPE records that were cut off or could not be decoded",
			      true },
	[COUNTER_SEEN] = { "seen",
			   "samples that reached BPF, with those of idle CPUs and those that filters dropped",
			   false },
};

uint64_t counters_lost(const uint64_t counters[COUNTER_COUNT])
{
	uint64_t lost = 0;

	for (int i = 0; i < COUNTER_COUNT; i++)
		if (counter_descs[i].lost)
			lost += counters[i];
	return lost;
}
