/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernel counts for each cgroup, with or without us. */
#pragma once

#include "util/base.h"

enum usage_field {
	USAGE_ANON,
	USAGE_FILE,
	USAGE_ANON_HUGE,
	USAGE_MINOR_FAULTS,
	USAGE_MAJOR_FAULTS,
	USAGE_REFAULTS,
	USAGE_STALL,
	USAGE_THROTTLED,
	USAGE_COUNT
};

/* Bytes are a level, which is averaged over time. The others are added up. */
enum usage_unit { USAGE_BYTES, USAGE_EVENTS, USAGE_SECONDS };

struct usage_desc {
	const char *name; /* in JSON and Prometheus */
	const char *title, *help;
	enum usage_unit unit;
};

extern const struct usage_desc usage_descs[USAGE_COUNT];

/* All zero knows nothing. */
struct usage {
	double sum[USAGE_COUNT];     /* bytes are multiplied by their seconds */
	double seconds[USAGE_COUNT]; /* of the intervals that had the field */
};

/* Adds the value of one interval, unless it is NaN. */
void usage_add(struct usage *usage, enum usage_field field, double value, double seconds);
void usage_merge(struct usage *into, const struct usage *from);

/* Both are NaN for what the kernel did not tell. The share is of anonymous memory, from 0 to 1. */
double usage_value(const struct usage *usage, enum usage_field field);
double usage_huge_share(const struct usage *usage);
