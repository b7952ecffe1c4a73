/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * When to drain. A drain costs less per cell the more cells it has, but names must be found
 * while their files and processes last. So drains grow rare while nothing new appears.
 */
#pragma once

#include "util/base.h"

/* Records and rates are checked this often, drain or no drain. */
#define SCHEDULE_CHECK_NS NS_PER_SECOND
/* The resolver keeps what records say until the next drain. */
#define SCHEDULE_MAX_RECORDS 8192

struct schedule {
	bool wants_address; /* set by the caller */
	uint64_t gap, drained, checked;
	uint64_t records; /* as of the last drain */
};

/* @records and @slot_ns are those of struct sampler_status. */
void schedule_drained(struct schedule *schedule, uint64_t now, uint64_t records, uint64_t slot_ns);

/* Something new may not last: the next drain comes with the next check. */
void schedule_hurry(struct schedule *schedule);

/* When to check next. */
uint64_t schedule_deadline(const struct schedule *schedule);

/* Notes a check, and tells whether it should be a drain. */
bool schedule_check(struct schedule *schedule, uint64_t now, uint64_t records);
