/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The times that --since and --until, or one of diff's windows, choose. */
#pragma once

#include "util/error.h"

struct time_range {
	const char *options;	     /* that chose it, for messages */
	uint64_t since_ns, until_ns; /* 0 is no limit */
};

/* Either text may be NULL. */
int time_range_from_limits(const char *since, const char *until, uint64_t now,
			   struct time_range *range, struct error *err);

/* @text holds "..", and either end may be left out. */
int time_range_from_window(const char *option, const char *text, uint64_t now,
			   struct time_range *range, struct error *err);

bool time_ranges_overlap(const struct time_range *a, const struct time_range *b);

/* Says how the times were understood, since a wrong day or zone is the usual cause. */
void time_range_notice_empty(const struct time_range *range, uint64_t dumps);
