// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/usage_series.h"

#include <math.h>
#include <stdio.h>

#include "util/sort.h"

#define PART_OF_BUDGET 4
#define COOLING (7.0 / 8)
/* One that has series keeps them until another is this many times as busy. */
#define INCUMBENT_BONUS 2

struct exported_cgroup {
	double values[USAGE_COUNT]; /* NaN until it is known */
	double seen;		    /* on the budget's clock */
	double heat;		    /* recent samples */
	bool admitted;
	char labels[];
};

static bool has_labels(const void *cgroup, const void *labels)
{
	return !strcmp(((const struct exported_cgroup *)cgroup)->labels, labels);
}

static struct exported_cgroup *get_cgroup(struct usage_series *series,
					  const struct workload_row *row, const char *tags)
{
	struct exported_cgroup *cgroup = NULL;
	struct buffer page = { 0 };
	const char *labels;

	buffer_add_string(&page, tags);
	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		page_label(&page, key_descs[KEY_CGROUP + i].name, row->keys[i]);
	labels = page.failed ? NULL : page.bytes;
	if (labels)
		cgroup = hashset_get(&series->cgroups, hash_bytes(labels, strlen(labels), 0),
				     has_labels, labels, sizeof(*cgroup) + strlen(labels) + 1);
	if (cgroup && !*cgroup->labels) {
		memcpy(cgroup->labels, labels, strlen(labels) + 1);
		for (int field = 0; field < USAGE_COUNT; field++)
			cgroup->values[field] = NAN;
	}
	buffer_release(&page);
	return cgroup;
}

static bool add_dump(struct usage_series *series, const struct dump *dump, bool with_usage,
		     const struct series_budget *budget)
{
	const struct workload_row *row;

	for (size_t cursor = 0; (row = hashset_next(&dump->workloads.rows, &cursor));) {
		struct exported_cgroup *cgroup = get_cgroup(series, row, budget->tags);

		if (!cgroup)
			return false;
		cgroup->seen = budget->clock;
		cgroup->heat += row->tally.samples;
		for (int field = 0; with_usage && field < USAGE_COUNT; field++) {
			double value = usage_value(&row->usage, field),
			       *kept = &cgroup->values[field];

			if (!isnan(value))
				*kept = value +
					(usage_descs[field].unit == USAGE_BYTES || isnan(*kept) ?
						 0 :
						 *kept);
		}
	}
	return true;
}

/* It must last, but need not be busy: one that stalls for memory has few samples. */
static bool deserves_series(struct usage_series *series, const struct exported_cgroup *cgroup,
			    const struct series_budget *budget)
{
	bool known = false;

	for (int field = 0; field < USAGE_COUNT; field++)
		known |= !isnan(cgroup->values[field]);
	return known && budget->clock - cgroup->seen < budget->stale_seconds &&
	       (cgroup->admitted || !budget->min_samples ||
		admission_passes(&series->admission, cgroup->labels, 0, budget->clock, 0));
}

static bool admit_busiest(struct usage_series *series, const struct series_budget *budget)
{
	uint64_t room = MIN(budget->limit / PART_OF_BUDGET,
			    budget->limit - MIN(budget->used, budget->limit)) /
			USAGE_COUNT;
	struct sort_pair *order = calloc(series->cgroups.count + 1, sizeof(*order));
	struct exported_cgroup *cgroup;
	size_t count = 0;

	if (!order)
		return false;
	for (size_t cursor = 0, at = 0; (cgroup = hashset_next(&series->cgroups, &cursor));
	     at = cursor) {
		double heat = cgroup->heat * (cgroup->admitted ? INCUMBENT_BONUS : 1);

		if (deserves_series(series, cgroup, budget))
			order[count++] = (struct sort_pair){ UINT64_MAX - (uint64_t)heat, at };
		cgroup->admitted = false;
		cgroup->heat *= COOLING;
	}
	sort_pairs(order, count);
	for (size_t i = 0; i < MIN(count, room); i++) {
		cgroup = hashset_next(&series->cgroups, &(size_t){ order[i].value });
		cgroup->admitted = true;
	}
	free(order);
	return true;
}

static bool keep_admitted(void *item, void *ctx)
{
	if (((struct exported_cgroup *)item)->admitted)
		return true;
	free(item);
	return false;
}

bool usage_series_add(struct usage_series *series, const struct profile *interval,
		      struct series_budget *budget)
{
	bool whole = true;

	budget->used -= series->cgroups.count * USAGE_COUNT;
	/* Every event's dump has the same usage. */
	for (size_t i = 0; i < interval->count; i++)
		whole &= add_dump(series, &interval->dumps[i], !i, budget);
	whole &= admit_busiest(series, budget);
	admission_expire(&series->admission, budget->clock);
	hashset_filter(&series->cgroups, keep_admitted, NULL);
	budget->used += series->cgroups.count * USAGE_COUNT;
	return whole;
}

void usage_series_print(const struct usage_series *series, struct buffer *page)
{
	for (int field = 0; series->cgroups.count && field < USAGE_COUNT; field++) {
		const struct usage_desc *desc = &usage_descs[field];
		bool level = desc->unit == USAGE_BYTES;
		const struct exported_cgroup *cgroup;
		char name[64];
		const struct family family = { name, level ? FAMILY_GAUGE : FAMILY_COUNTER,
					       desc->help };

		snprintf(name, sizeof(name), "memlens_cgroup_%s%s", desc->name,
			 level ? "" : "_total");
		page_family(page, &family);
		for (size_t cursor = 0; (cgroup = hashset_next(&series->cgroups, &cursor));) {
			if (isnan(cgroup->values[field]))
				continue;
			page_start(page, &family, cgroup->labels);
			page_value(page, cgroup->values[field]);
		}
	}
}

void usage_series_release(struct usage_series *series)
{
	hashset_clear(&series->cgroups, free);
	admission_release(&series->admission);
}
