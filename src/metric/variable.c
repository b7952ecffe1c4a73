// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/variable.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

#define TOTAL_PREFIX "total."

/* Buckets follow the scalars, and all of them come again as totals. */
enum {
	SAMPLES,
	PERIOD,
	COST,
	SECONDS,
	DURATION_TIME,
	WEIGHTED,
	FIRST_BUCKET,
	FIRST_TOTAL = FIRST_BUCKET + GROUP_COUNT * MAX_BUCKETS,
};

static const char *const scalars[FIRST_BUCKET] = {
	[SAMPLES] = "samples",
	[PERIOD] = "period",
	[COST] = "cost",
	[SECONDS] = "seconds",
	[DURATION_TIME] = "duration_time",
	[WEIGHTED] = "event.weighted",
};

int variable_find(const char *name)
{
	int first = strncasecmp(name, TOTAL_PREFIX, strlen(TOTAL_PREFIX)) ? 0 : FIRST_TOTAL;
	int group, bucket;

	if (first)
		name += strlen(TOTAL_PREFIX);
	for (int i = 0; i < FIRST_BUCKET; i++)
		if (!strcasecmp(name, scalars[i]))
			return first + i;
	group = group_take(&name);
	bucket = group < 0 ? group : bucket_find(group, name);
	return bucket < 0 ? bucket : first + FIRST_BUCKET + group * MAX_BUCKETS + bucket;
}

bool name_is_reserved(const char *name)
{
	/* These lists never grow. */
	static const char variables[] =
		"samples,period,cost,seconds,duration_time,event,op,cache,memory,snoop,dtlb";
	static const char columns[] =
		"overhead,sample,sharing,threads,cpus,op,cache,memory,snoop,dtlb,host,comm,pid,tgid,"
		"tid,dso,sym,symbol,symoff,srcline,cpu,node,cgroup,container,pod,mem,locked,data_sym,"
		"symbol_daddr,data_member,data_object,dso_daddr,cacheline,dcacheline,data_offset,"
		"page_size,data_page_size";
	int variable = variable_find(name);

	if (variable < 0)
		return word_in(columns, name);
	name += variable < FIRST_TOTAL ? 0 : strlen(TOTAL_PREFIX);
	return word_in(variables, strndupa(name, strcspn(name, ".")));
}

double variable_value(int variable, const struct metric_row *row)
{
	const struct tally *tally = variable < FIRST_TOTAL ? row->row : row->total;
	int bucket = variable % FIRST_TOTAL - FIRST_BUCKET;

	switch (variable % FIRST_TOTAL) {
	case SAMPLES:
		return tally->samples;
	case PERIOD:
		return tally->period;
	case COST:
		return tally->cost;
	case SECONDS:
	case DURATION_TIME:
		return row->seconds > 0 ? row->seconds : NAN;
	case WEIGHTED:
		return row->event->weighted;
	default:
		if (!(row->event->measured & GROUP_BIT(bucket / MAX_BUCKETS)))
			return NAN;
		return tally->bucket[bucket / MAX_BUCKETS][bucket % MAX_BUCKETS];
	}
}

/* False for the numbers that a group with fewer than MAX_BUCKETS leaves unused. */
static bool spell(int variable, char name[MAX_VARIABLE_NAME])
{
	const char *prefix = variable < FIRST_TOTAL ? "" : TOTAL_PREFIX;
	int own = variable % FIRST_TOTAL;
	const struct group_desc *group;
	unsigned int bucket;

	if (own < FIRST_BUCKET) {
		snprintf(name, MAX_VARIABLE_NAME, "%s%s", prefix, scalars[own]);
		return true;
	}
	group = &group_descs[(own - FIRST_BUCKET) / MAX_BUCKETS];
	bucket = (own - FIRST_BUCKET) % MAX_BUCKETS;
	if (bucket >= group->count)
		return false;
	snprintf(name, MAX_VARIABLE_NAME, "%s%s.%s", prefix, group->name,
		 group->buckets[bucket].name);
	return true;
}

bool variable_nearest(const char *typed, char name[MAX_VARIABLE_NAME])
{
	char names[2 * FIRST_TOTAL][MAX_VARIABLE_NAME];
	struct suggestion suggestion = { .typed = typed };

	for (int variable = 0; variable < 2 * FIRST_TOTAL; variable++) {
		const char *last;

		if (!spell(variable, names[variable]))
			continue;
		last = strrchr(names[variable], '.');
		if (last && !strcasecmp(last + 1, typed))
			return spell(variable, name);
		suggestion_offer(&suggestion, names[variable]);
	}
	snprintf(name, MAX_VARIABLE_NAME, "%s", suggestion.best);
	return false;
}
