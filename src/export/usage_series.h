/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's counters for the busiest cgroups, within a part of the budget of series. */
#pragma once

#include "export/series.h"

/* All zero is empty. */
struct usage_series {
	struct hashset cgroups;
	struct admission admission;
};

/* Adds one interval. False if memory was short. */
bool usage_series_add(struct usage_series *series, const struct profile *interval,
		      struct series_budget *budget);
void usage_series_print(const struct usage_series *series, struct buffer *page);
void usage_series_release(struct usage_series *series);
