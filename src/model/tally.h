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
	double probes;
	/* 0 if unknown. Of two, the larger footprint stays, unless it has faded far more. */
	uint64_t footprint;
	double footprint_weight;
	/* Likewise. Strides vote with their cost, and the weight is the lead of the winner. */
	int64_t stride;
	double stride_weight;
};

/* How often a probe that watched a line saw another CPU change no bytes, others, or its own. */
struct watches {
	float quiet, other_bytes, same_bytes;
};

/* What probing says of an instruction. Each group's shares sum to 1. */
struct probed {
	float level[SERVED_OTHER + 1], pattern[PATTERN_OTHER + 1];
	double probes;
	uint64_t footprint;
	int64_t stride;
	struct watches watches; /* of the sample's line, or else of lines like it */
	bool watched_line;	/* which of the two */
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
/* The group that GROUP.BUCKET starts with, or -ENOENT. Moves *@name on to the bucket. */
int group_take(const char **name);

void tally_add(struct tally *sum, const struct tally *part);
/* Of that, only the footprint, the stride and their weights, which end the struct. */
void tally_add_votes(struct tally *sum, const struct tally *part);
/* Leaves in @whole what @parts does not account for, and never less than nothing. */
void tally_deduct(struct tally *whole, const struct tally *parts);
void tally_scale(struct tally *tally, double factor);

/* Adds @cost to the buckets of @groups, in whole numbers. @probed may be NULL. */
void tally_place(struct tally *tally, double cost, unsigned int groups, const struct access *access,
		 const struct probed *probed);

/* The cost of sequential and strided accesses, which is what a stride speaks for. */
double tally_regular_cost(const struct tally *tally);

static inline bool tally_is_empty(const struct tally *tally)
{
	return !(tally->samples > 0 || tally->cost > 0);
}

/* Without the time that is known to belong to no access. */
static inline double tally_access_cost(const struct tally *tally)
{
	return tally->cost - tally->bucket[GROUP_OP][OP_NONE];
}
