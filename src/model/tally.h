/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers of a row, and the names of their groups and buckets. */
#pragma once

#include "classify.h"
#include "util/base.h"

/* What has faded below this would show as no sample at all, and is freed. */
#define FADED_SAMPLES 0.5

/* Doubles, so that fading keeps proportions. Whole numbers are exact up to 2^53. */
struct tally {
	double samples, period, cost;
	double bucket[GROUP_COUNT][MAX_BUCKETS]; /* cost; each measured group sums to .cost */
};

struct bucket_desc {
	const char *name;  /* in JSON, CSV, metrics and Prometheus */
	const char *label; /* in text */
};

struct group_desc {
	const char *name, *title, *help;
	unsigned int count; /* the last bucket is "other" */
	struct bucket_desc buckets[MAX_BUCKETS];
};

extern const struct group_desc group_descs[GROUP_COUNT];

/* The first group from @from on that is among the GROUP_BIT()s @groups, or else GROUP_COUNT. */
static inline int group_next(unsigned int groups, int from)
{
	return from + __builtin_ctz((groups | GROUP_BIT(GROUP_COUNT)) >> from);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define for_each_group(group, groups) \
	for (int group = -1; (group = group_next(groups, group + 1)) < GROUP_COUNT;)
#define for_each_bucket(group, bucket, groups) \
	for_each_group (group, groups)         \
		for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* By name, in any letter case, or -ENOENT. */
int group_find(const char *name);
int bucket_find(enum group group, const char *name);

void tally_add(struct tally *sum, const struct tally *part);
void tally_scale(struct tally *tally, double factor);
