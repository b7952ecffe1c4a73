/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Two profiles, event by event and row against row, ranked by the change in cost. */
#pragma once

#include "view/table.h"

enum side { BEFORE, AFTER, SIDE_COUNT };

extern const char *const side_names[SIDE_COUNT];

struct change {
	const struct row *row; /* of either side, for the keys; NULL in the rest and the total */
	const struct tally *tally[SIDE_COUNT];
	double rate[SIDE_COUNT]; /* cost per second, or with view.by_total all cost */
	bool noise;		 /* sampling alone could explain their difference */
};

struct comparison {
	const struct view *view;
	const struct event *event;
	/* With the rows that are shown, and no columns. NULL for a side that lacks the event. */
	struct table *tables[SIDE_COUNT];
	unsigned int groups;	  /* GROUP_BIT()s that both measured and the view shows */
	enum key keys[KEY_COUNT]; /* in the order of their columns */
	size_t key_count;
	struct change *changes;
	size_t count;
	struct change rest, total;
	bool has_rest;
	bool first;   /* of the output */
	bool was_cut; /* a side came with a rest, which may hold rows that seem to be missing */
	struct tally rests[SIDE_COUNT];
};

/*
 * Calls @write for each event with samples on either side, until it fails. Both profiles have the
 * view's keys and, unless it compares totals, seconds for each such event. 0 or -errno.
 */
int for_each_comparison(const struct view *view, const struct profile *const profiles[SIDE_COUNT],
			int (*write)(FILE *out, const struct comparison *comparison), FILE *out);

/* The dump that holds samples of @event, or NULL. */
const struct dump *find_sampled(const struct profile *profile, const struct event *event);

/* For what is the same on both sides, such as how keys are shown. */
static inline const struct table *comparison_table(const struct comparison *comparison)
{
	return comparison->tables[BEFORE] ?: comparison->tables[AFTER];
}

static inline double change_delta(const struct change *change)
{
	return change->rate[AFTER] - change->rate[BEFORE];
}

/* Of the rate before; NaN if that was 0. */
double change_percent(const struct change *change);

/* By how many percentage points a bucket's share of the row grew; NaN unless both sides cost. */
double change_moved(const struct change *change, enum group group, unsigned int bucket);
