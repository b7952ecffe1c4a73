// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/series.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "view/table.h"

/* A newcomer with this share of an interval's cost may displace a workload of half its heat. */
#define DISPLACING_SHARE 0.01
#define COOLING (7.0 / 8)
#define NAME_MINOR "[minor]"

struct workload {
	struct tally tally;
	uint64_t hash;
	double seen; /* on the budget's clock */
	double heat; /* recent cost */
	char labels[];
};

/* Workloads first seen in this interval, which wait until it is known who costs most. */
struct newcomers {
	struct hashset set;
	struct workload **list;
	size_t capacity;
};

struct total_desc {
	struct family family;
	size_t offset; /* in struct tally */
};

static const struct family cost_family = {
	"memlens_cost_total", FAMILY_COUNTER,
	"Cost by workload and bucket. The buckets of each group sum to the workload's cost."
};

static const struct total_desc total_descs[] = {
	{ { "memlens_workload_cost_total", FAMILY_COUNTER,
	    "Cost by workload: cycles of latency, nanoseconds or faults, as the source has it." },
	  offsetof(struct tally, cost) },
	{ { "memlens_workload_period_total", FAMILY_COUNTER,
	    "Events that the workload's samples stand for." },
	  offsetof(struct tally, period) },
	{ { "memlens_workload_samples_total", FAMILY_COUNTER, "Samples by workload." },
	  offsetof(struct tally, samples) },
};

/*
 * A workload is its labels as text, so no two can print alike. NULL @entry is the rest. Of
 * @keys, only those in @named get the entry's value.
 */
static const char *spell_labels(const struct series *series, unsigned int keys, unsigned int named,
				const struct hist_entry *entry, struct buffer *scratch)
{
	buffer_clear(scratch);
	buffer_add_string(scratch, series->labels);
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++) {
		const struct text *value = entry ? TEXT(NAME_MINOR) : TEXT(NAME_REST);
		char number[KEY_NUMBER_SIZE];

		if (!(keys & KEY_BIT(key)))
			continue;
		if (named & KEY_BIT(key))
			value = key_spell(key, hist_entry_key(entry, key), number);
		page_label(scratch, key_descs[key].name, value);
	}
	return scratch->failed ? NULL : scratch->bytes;
}

static struct workload *workload_new(const char *labels)
{
	size_t size = strlen(labels) + 1;
	struct workload *workload = calloc(1, sizeof(*workload) + size);

	if (workload) {
		memcpy(workload->labels, labels, size);
		workload->hash = hash_bytes(labels, size - 1, 0);
	}
	return workload;
}

int series_init(struct series *series, const struct event *event, struct series_budget *budget)
{
	struct buffer labels = { 0 }, scratch = { 0 };

	*series = (struct series){ .event = *event, .size = ARRAY_SIZE(total_descs) };
	for_each_group (group, event->measured)
		series->size += group_descs[group].count;
	buffer_add_string(&labels, budget->tags);
	page_label(&labels, "source", text_in(event->source));
	page_label(&labels, "event", text_in(event->name));
	if (*event->pmu.escaped)
		page_label(&labels, "pmu", text_in(event->pmu));
	series->labels = labels.bytes;
	if (!labels.failed && spell_labels(series, budget->keys, 0, NULL, &scratch))
		series->rest = workload_new(scratch.bytes);
	buffer_release(&scratch);
	if (!series->rest || hashset_add(&series->workloads, series->rest->hash, series->rest)) {
		free(series->rest);
		return -ENOMEM;
	}
	budget->used += series->size;
	return 0;
}

void series_release(struct series *series)
{
	hashset_clear(&series->workloads, free);
	admission_release(&series->admission);
	free(series->labels);
}

static bool has_labels(const void *workload, const void *labels)
{
	return !strcmp(((const struct workload *)workload)->labels, labels);
}

static struct workload *find(const struct series *series, const char *labels,
			     const struct newcomers *newcomers)
{
	uint64_t hash = hash_bytes(labels, strlen(labels), 0);

	return hashset_find(&series->workloads, hash, has_labels, labels) ?:
		       hashset_find(&newcomers->set, hash, has_labels, labels);
}

static struct workload *queue(struct series *series, const char *labels,
			      struct newcomers *newcomers)
{
	struct workload *workload = workload_new(labels);
	size_t count = newcomers->set.count;

	if (!workload ||
	    array_reserve(&newcomers->list, &newcomers->capacity, count + 1,
			  sizeof(struct workload *)) ||
	    hashset_add(&newcomers->set, workload->hash, workload)) {
		free(workload);
		return series->rest;
	}
	newcomers->list[count] = workload;
	return workload;
}

/* What has not earned series counts with the like of its owner, or else with those of all. */
static struct workload *choose_workload(struct series *series, const struct hist_entry *entry,
					const struct series_budget *budget,
					struct newcomers *newcomers, struct buffer *scratch)
{
	for (unsigned int named = budget->keys;;
	     named = named & ~WORKLOAD_KEYS ? named & WORKLOAD_KEYS : 0) {
		const char *labels = spell_labels(series, budget->keys, named, entry, scratch);
		struct workload *workload = labels ? find(series, labels, newcomers) : NULL;

		if (workload || !labels)
			return workload ?: series->rest;
		if (!named || !budget->min_samples ||
		    admission_passes(&series->admission, labels, hist_entry_tally(entry)->samples,
				     budget->clock, (double)budget->min_samples))
			return queue(series, labels, newcomers);
	}
}

struct aging {
	struct series *series;
	struct series_budget *budget;
};

static bool age(void *item, void *ctx)
{
	struct workload *workload = item;
	struct aging *aging = ctx;

	workload->heat *= COOLING;
	if (workload == aging->series->rest ||
	    aging->budget->clock - workload->seen < aging->budget->stale_seconds)
		return true;
	aging->budget->used -= aging->series->size;
	free(workload);
	return false;
}

/* Without this, a burst of short-lived names would keep a hog out until they had expired. */
static void displace(struct series *series, const struct workload *newcomer,
		     struct series_budget *budget)
{
	struct workload *coldest = NULL, *workload;

	for (size_t cursor = 0; (workload = hashset_next(&series->workloads, &cursor));)
		if (workload != series->rest && workload->seen < budget->clock &&
		    (!coldest || workload->heat < coldest->heat))
			coldest = workload;
	if (!coldest || 2 * coldest->heat > newcomer->heat)
		return;
	hashset_remove(&series->workloads, coldest->hash, coldest);
	budget->used -= series->size;
	free(coldest);
}

static void admit(struct series *series, struct workload *newcomer, double interval_cost,
		  struct series_budget *budget)
{
	if (budget->used + series->size > budget->limit &&
	    newcomer->heat >= DISPLACING_SHARE * interval_cost)
		displace(series, newcomer, budget);
	if (budget->used + series->size <= budget->limit &&
	    !hashset_add(&series->workloads, newcomer->hash, newcomer)) {
		budget->used += series->size;
		return;
	}
	tally_add(&series->rest->tally, &newcomer->tally);
	free(newcomer);
}

static int hottest_first(const void *a, const void *b)
{
	return COMPARE((*(struct workload *const *)b)->heat, (*(struct workload *const *)a)->heat);
}

void series_add(struct series *series, const struct dump *dump, struct series_budget *budget)
{
	struct newcomers newcomers = { 0 };
	const struct hist_entry *entry;
	struct buffer scratch = { 0 };

	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		series->counters[counter] += dump->counters[counter];
	tally_add(&series->total, hist_total(dump->hist));
	tally_add(&series->rest->tally, hist_rest(dump->hist));
	for (size_t cursor = 0; (entry = hist_next(dump->hist, &cursor));) {
		struct workload *workload =
			choose_workload(series, entry, budget, &newcomers, &scratch);

		tally_add(&workload->tally, hist_entry_tally(entry));
		workload->heat += hist_entry_tally(entry)->cost;
		workload->seen = budget->clock;
	}
	admission_expire(&series->admission, budget->clock);
	hashset_filter(&series->workloads, age, &(struct aging){ series, budget });
	if (newcomers.set.count)
		qsort(newcomers.list, newcomers.set.count, sizeof(struct workload *),
		      hottest_first);
	for (size_t i = 0; i < newcomers.set.count; i++)
		admit(series, newcomers.list[i], hist_total(dump->hist)->cost, budget);
	hashset_clear(&newcomers.set, NULL);
	free(newcomers.list);
	buffer_release(&scratch);
}

static void print_buckets(const struct series *series, const struct workload *workload,
			  struct buffer *page)
{
	for_each_bucket (group, bucket, series->event.measured) {
		if (!workload->tally.bucket[group][bucket])
			continue;
		page_start(page, &cost_family, workload->labels);
		page_label_word(page, "group", group_descs[group].name);
		page_label_word(page, "bucket", group_descs[group].buckets[bucket].name);
		page_value(page, workload->tally.bucket[group][bucket]);
	}
}

static void print_total(const struct series *series, const struct total_desc *desc,
			struct buffer *page)
{
	const struct workload *workload;

	for (size_t cursor = 0; (workload = hashset_next(&series->workloads, &cursor));) {
		page_start(page, &desc->family, workload->labels);
		page_value(page, *(const double *)((const char *)&workload->tally + desc->offset));
	}
}

void series_print(const struct series *events, size_t count, struct buffer *page)
{
	const struct workload *workload;

	page_family(page, &cost_family);
	for (size_t i = 0; i < count; i++)
		for (size_t cursor = 0; (workload = hashset_next(&events[i].workloads, &cursor));)
			print_buckets(&events[i], workload, page);
	for (size_t total = 0; total < ARRAY_SIZE(total_descs); total++) {
		page_family(page, &total_descs[total].family);
		for (size_t i = 0; i < count; i++)
			print_total(&events[i], &total_descs[total], page);
	}
}
