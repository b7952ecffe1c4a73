/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * --max-memory while sampling. The agent measures its heap and keeps that within half of the
 * limit, and the text of a dump within a quarter. The symbolizer may have what those leave.
 */
#pragma once

#include "attribute/resolver.h"
#include "profile/profile.h"

struct memory_budget {
	uint64_t limit;
	size_t fixed;  /* of the heap: what does not grow with the workload */
	size_t unused; /* the least since the last trim */
	uint64_t trimmed;
	unsigned int said;    /* a bit for each step that was reported since memory got short */
	uint64_t short_until; /* if not 0, it was short of memory and has said so */
};

/* Call it before the resolver is made. */
void memory_budget_start(struct memory_budget *budget, uint64_t limit);

/* After a drain. Shrinks the resolver and the interval's profile if it must. */
void memory_budget_keep(struct memory_budget *budget, struct resolver *resolver,
			struct profile *interval);

/* Before a dump. */
void memory_budget_limit_stacks(const struct memory_budget *budget, struct profile *profile);

/* After a dump. Gives freed memory back, if there is much. */
void memory_budget_trim(struct memory_budget *budget);

/* For a sum of intervals, which must leave room for the next. No table of it may be alive. */
void memory_budget_keep_sum(struct memory_budget *budget, struct profile *sum);
