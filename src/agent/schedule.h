/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * When to drain. A drain costs less per cell the more cells it has, but names must be found
 * while their files and processes last. So drains grow rare while nothing new appears.
 */
#pragma once

#include "util/base.h"

/* Records and rates are looked at this often, drain or no drain. */
#define PACE_LOOK_NS NS_PER_SECOND
#define PACE_LONGEST_NS (10 * NS_PER_SECOND)
/* The resolver keeps what records say until the next drain. */
#define PACE_MAX_RECORDS 8192

struct pace {
	uint64_t longest; /* the caller's bound on the gap */
	uint64_t gap, drained, looked;
	size_t records; /* since the last drain; the caller counts them */
};

void pace_drained(struct pace *pace, uint64_t now);

/* Something new may not last: the next drain comes with the next look. */
void pace_hurry(struct pace *pace);

/* When to look next. */
uint64_t pace_deadline(const struct pace *pace);

/* Notes a look, and tells whether it should be a drain. */
bool pace_look(struct pace *pace, uint64_t now);
