// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/workloads.h"

_Static_assert(WORKLOAD_KEYS >> KEY_CGROUP == BIT(WORKLOAD_KEY_COUNT) - 1,
	       "the keys are neighbours");

void workloads_clear(struct workloads *workloads)
{
	hashset_clear(&workloads->rows, free);
}

static int compare_keys(const struct text *const *a, const struct text *const *b)
{
	int order = 0;

	for (int i = 0; i < WORKLOAD_KEY_COUNT && !order; i++)
		order = text_compare(a[i], b[i]);
	return order;
}

static bool has_keys(const void *row, const void *keys)
{
	return !compare_keys(((const struct workload_row *)row)->keys, keys);
}

static uint64_t hash_keys(const struct text *const *keys)
{
	uint64_t hash = 0;

	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		hash = hash_bytes(keys[i], strlen(text_chars(keys[i])), hash);
	return hash;
}

struct workload_row *workloads_find(const struct workloads *workloads,
				    const struct text *const keys[WORKLOAD_KEY_COUNT])
{
	return hashset_find(&workloads->rows, hash_keys(keys), has_keys, keys);
}

struct workload_row *workloads_get(struct workloads *workloads,
				   const struct text *const keys[WORKLOAD_KEY_COUNT])
{
	size_t size = sizeof(struct workload_row);
	struct workload_row *row;
	char *end;

	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		size += strlen(text_chars(keys[i])) + 1;
	row = hashset_get(&workloads->rows, hash_keys(keys), has_keys, keys, size);
	if (!row || row->keys[0])
		return row;
	end = (char *)(row + 1);
	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++) {
		size = strlen(text_chars(keys[i])) + 1;
		row->keys[i] = text_escape(text_chars(keys[i]), TEXT_MESSAGE, end, size);
		end += size;
	}
	return row;
}

static int add_tally(struct workloads *workloads, const struct hist_entry *entry,
		     const struct tally *tally)
{
	const struct text *keys[WORKLOAD_KEY_COUNT];
	struct workload_row *row;

	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		keys[i] = entry ? hist_entry_key(entry, KEY_CGROUP + i).text : TEXT(NAME_OVERFLOW);
	row = workloads_get(workloads, keys);
	if (!row)
		return -ENOMEM;
	tally_add(&row->tally, tally);
	return 0;
}

int workloads_add_hist(struct workloads *workloads, const struct hist *hist)
{
	const struct hist_entry *entry;

	for (size_t cursor = 0; (entry = hist_next(hist, &cursor));)
		if (add_tally(workloads, entry, hist_entry_tally(entry)))
			return -ENOMEM;
	return hist_rest(hist)->samples > 0 ? add_tally(workloads, NULL, hist_rest(hist)) : 0;
}

int workloads_add(struct workloads *into, const struct workload_row *part)
{
	struct workload_row *row = workloads_get(into, part->keys);

	if (!row)
		return -ENOMEM;
	tally_add(&row->tally, &part->tally);
	usage_merge(&row->usage, &part->usage);
	return 0;
}

int workloads_merge(struct workloads *into, const struct workloads *from)
{
	const struct workload_row *part;

	for (size_t cursor = 0; (part = hashset_next(&from->rows, &cursor));)
		if (workloads_add(into, part))
			return -ENOMEM;
	return 0;
}

static int costliest_first(const void *left, const void *right)
{
	const struct workload_row *a = *(struct workload_row *const *)left;
	const struct workload_row *b = *(struct workload_row *const *)right;

	return COMPARE(b->tally.cost, a->tally.cost) ?: compare_keys(a->keys, b->keys);
}

struct workload_row **workloads_sorted(const struct workloads *workloads)
{
	size_t count = workloads->rows.count, cursor = 0;
	struct workload_row **rows = calloc(count + 1, sizeof(struct workload_row *));

	if (!rows)
		return NULL;
	for (size_t i = 0; i < count; i++)
		rows[i] = hashset_next(&workloads->rows, &cursor);
	qsort(rows, count, sizeof(struct workload_row *), costliest_first);
	return rows;
}
