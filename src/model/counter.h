/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Everything that is counted beside the samples: losses by cause, and how good the rest is. */
#pragma once

#include "util/base.h"

enum counter {
	COUNTER_MAP,
	COUNTER_SKIPPED,
	COUNTER_THROTTLED,
	COUNTER_BYPASSED,
	COUNTER_RECORDING,
	COUNTER_MEMORY,
	COUNTER_SIDEBAND,
	COUNTER_OVERFLOW,
	COUNTER_NOT_MEMORY,
	COUNTER_LATE,
	COUNTER_STACK_CUT,
	COUNTER_STACK_LOST,
	COUNTER_STACK_DROPPED,
	COUNTER_EVICTED,
	COUNTER_UNNAMED,
	COUNTER_ACCESSES,
	COUNTER_ADDRESSED,
	COUNTER_ENABLED_NS,
	COUNTER_RUNNING_NS,
	COUNTER_NAME_LATE,
	COUNTER_STACK_INCOMPLETE,
	COUNTER_TRUNCATED,
	COUNTER_COLLIDED,
	COUNTER_DAMAGED,
	COUNTER_SEEN,
	COUNTER_COUNT
};

struct counter_desc {
	const char *name; /* in JSON and Prometheus */
	const char *help;
	bool lost; /* samples that are in no row; these sum to `lost` */
};

extern const struct counter_desc counter_descs[COUNTER_COUNT];

uint64_t counters_lost(const uint64_t counters[COUNTER_COUNT]);
