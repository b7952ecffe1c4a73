// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/sort.h"
#include "view/noise.h"

const char *const side_names[SIDE_COUNT] = { "before", "after" };

static const struct tally nothing;

double change_percent(const struct change *change)
{
	return change->rate[BEFORE] > 0 ? percent(change_delta(change), change->rate[BEFORE]) : NAN;
}

double change_moved(const struct change *change, enum group group, unsigned int bucket)
{
	const struct tally *before = change->tally[BEFORE], *after = change->tally[AFTER];

	if (before->cost <= 0 || after->cost <= 0)
		return NAN;
	return percent(after->bucket[group][bucket], after->cost) -
	       percent(before->bucket[group][bucket], before->cost);
}

/* The entries of both sides that have the same keys. Rows are made only of those that are shown. */
struct match {
	struct row_entry *entries[SIDE_COUNT];
	size_t counts[SIDE_COUNT];
	double rate[SIDE_COUNT];
	bool ranks_last;
};

/* The matches that may yet be shown. All others have gone to the rest. */
struct ranking {
	struct comparison *comparison;
	struct match *matches;
	size_t count, capacity;
	bool full; /* the first --top are in order, and what ranks below them cannot be shown */
};

/* Sets the rates and the verdict from the tallies. */
static void judge(const struct comparison *comparison, struct change *change)
{
	struct observed sides[SIDE_COUNT] = { 0 };

	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct table *table = comparison->tables[side];

		if (!table)
			continue;
		sides[side] = (struct observed){ change->tally[side], table->dump, 1 };
		if (!comparison->view->by_total)
			sides[side].seconds = dump_seconds(table->profile, table->dump);
		change->rate[side] = change->tally[side]->cost / sides[side].seconds;
	}
	change->noise = noise_explains(sides[BEFORE], sides[AFTER]);
}

static double size_of_change(const struct match *match)
{
	return fabs(match->rate[AFTER] - match->rate[BEFORE]);
}

static const struct hist_entry *any_entry(const struct match *match)
{
	return match->entries[match->counts[BEFORE] ? BEFORE : AFTER]->entry;
}

/* Gains and losses rank alike. Among equals the costlier row leads. */
static int compare_matches(const void *left, const void *right, void *comparison)
{
	const struct match *a = left, *b = right;
	int order = COMPARE(a->ranks_last, b->ranks_last);

	order = order ?: COMPARE(size_of_change(b), size_of_change(a));
	order = order ?: COMPARE(b->rate[AFTER], a->rate[AFTER]);
	return order ?:
		       hist_entry_compare(any_entry(a), any_entry(b),
					  ((struct comparison *)comparison)->view->keys);
}

static void sum_side(struct tally *sum, const struct match *match, enum side side)
{
	for (size_t i = 0; i < match->counts[side]; i++)
		tally_add(sum, hist_entry_tally(match->entries[side][i].entry));
}

static void measure_match(const struct comparison *comparison, struct match *match)
{
	struct tally sums[SIDE_COUNT] = { 0 };
	struct change change = { NULL, { &sums[BEFORE], &sums[AFTER] } };

	for (int side = 0; side < SIDE_COUNT; side++)
		sum_side(&sums[side], match, side);
	judge(comparison, &change);
	memcpy(match->rate, change.rate, sizeof(match->rate));
	match->ranks_last = change.noise && comparison->view->noise_last;
}

static void add_to_rest(struct comparison *comparison, const struct match *match)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		sum_side(&comparison->rests[side], match, side);
	comparison->has_rest = true;
}

static void sort_and_cut(struct ranking *ranking)
{
	size_t top = ranking->comparison->view->top;

	if (ranking->count)
		qsort_r(ranking->matches, ranking->count, sizeof(struct match), compare_matches,
			ranking->comparison);
	while (top && ranking->count > top)
		add_to_rest(ranking->comparison, &ranking->matches[--ranking->count]);
}

static int rank_match(struct ranking *ranking, const struct match *match)
{
	struct comparison *comparison = ranking->comparison;
	const struct view *view = comparison->view;
	double whole = MAX(comparison->total.rate[BEFORE], comparison->total.rate[AFTER]);

	if (percent(size_of_change(match), whole) < view->percent_limit ||
	    (ranking->full &&
	     compare_matches(match, &ranking->matches[view->top - 1], comparison) > 0)) {
		add_to_rest(comparison, match);
		return 0;
	}
	if (array_reserve(&ranking->matches, &ranking->capacity, ranking->count + 1,
			  sizeof(*match)))
		return -ENOMEM;
	ranking->matches[ranking->count++] = *match;
	if (view->top && ranking->count / 2 >= view->top) {
		sort_and_cut(ranking);
		ranking->full = true;
	}
	return 0;
}

/* Walks the entries of both sides together, in the order of their ids. */
static int rank_matches(struct ranking *ranking)
{
	struct table *const *tables = ranking->comparison->tables;
	struct row_entry *next[SIDE_COUNT];
	size_t left[SIDE_COUNT];
	int result = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		next[side] = tables[side] ? tables[side]->root.entries : NULL;
		left[side] = tables[side] ? tables[side]->root.entry_count : 0;
	}
	while (!result && (left[BEFORE] || left[AFTER])) {
		uint64_t id = MIN(left[BEFORE] ? next[BEFORE]->id : UINT64_MAX,
				  left[AFTER] ? next[AFTER]->id : UINT64_MAX);
		struct match match = { { next[BEFORE], next[AFTER] } };

		for (int side = 0; side < SIDE_COUNT; side++) {
			for (; left[side] && next[side]->id == id; left[side]--, next[side]++) {
				row_entry_prefetch(next[side], left[side]);
				match.counts[side]++;
			}
		}
		measure_match(ranking->comparison, &match);
		result = rank_match(ranking, &match);
	}
	sort_and_cut(ranking);
	return result;
}

/* Gives the table of @side a row for each match that has entries there. */
static int make_rows(const struct ranking *ranking, enum side side)
{
	struct comparison *comparison = ranking->comparison;
	struct row *root = &comparison->tables[side]->root;

	root->children = calloc(ranking->count + 1, sizeof(*root->children));
	if (!root->children)
		return -ENOMEM;
	for (size_t i = 0; i < ranking->count; i++) {
		const struct match *match = &ranking->matches[i];
		struct row *row = &root->children[root->child_count];

		if (!match->counts[side])
			continue;
		root->child_count++;
		*row = (struct row){ .id = match->entries[side]->id,
				     .depth = 1,
				     .keys = comparison->view->keys,
				     .parent = root,
				     .entries = match->entries[side],
				     .entry_count = match->counts[side] };
		sum_side(&row->tally, match, side);
		comparison->changes[i].row = row;
		comparison->changes[i].tally[side] = &row->tally;
	}
	return 0;
}

static int make_changes(const struct ranking *ranking)
{
	struct comparison *comparison = ranking->comparison;

	comparison->changes = calloc(ranking->count + 1, sizeof(*comparison->changes));
	if (!comparison->changes)
		return -ENOMEM;
	comparison->count = ranking->count;
	for (size_t i = 0; i < comparison->count; i++)
		comparison->changes[i] = (struct change){ NULL, { &nothing, &nothing } };
	for (int side = 0; side < SIDE_COUNT; side++)
		if (comparison->tables[side] && make_rows(ranking, side))
			return -ENOMEM;
	for (size_t i = 0; i < comparison->count; i++)
		judge(comparison, &comparison->changes[i]);
	judge(comparison, &comparison->rest);
	return 0;
}

/* A table without rows as yet, whose root has all entries in the order of their ids. */
static int open_side(struct comparison *comparison, enum side side, const struct profile *profile,
		     const struct dump *dump)
{
	struct table *table = comparison->tables[side] = malloc(sizeof(*table));
	const struct tally *rest = hist_rest(dump->hist);
	const struct hist_entry *entry;
	struct row *root;

	if (!table)
		return -ENOMEM;
	*table = (struct table){ comparison->view, profile, dump, { *hist_total(dump->hist) } };
	root = &table->root;
	root->entries = calloc(hist_size(dump->hist) + 1, sizeof(*root->entries));
	if (!root->entries)
		return -ENOMEM;
	for (size_t cursor = 0; (entry = hist_next(dump->hist, &cursor));)
		root->entries[root->entry_count++].entry = entry;
	for (size_t i = 0; i < root->entry_count; i++) {
		row_entry_prefetch(&root->entries[i], root->entry_count - i);
		root->entries[i].id =
			hist_entry_hash(root->entries[i].entry, comparison->view->keys, 0);
	}
	sort_pairs((struct sort_pair *)root->entries, root->entry_count);
	comparison->event = &dump->event;
	comparison->groups &= dump->event.measured;
	comparison->total.tally[side] = &root->tally;
	comparison->rests[side] = *rest;
	if (rest->samples || rest->period || rest->cost)
		comparison->has_rest = comparison->was_cut = true;
	return 0;
}

static void choose_columns(struct comparison *comparison)
{
	const struct field_list *fields = &comparison->view->fields;

	for (size_t i = 0; i < fields->count; i++) {
		if (fields->at[i].kind == FIELD_KEY)
			comparison->keys[comparison->key_count++] = fields->at[i].index;
		if (fields->at[i].kind == FIELD_GROUP || fields->at[i].kind == FIELD_BUCKET)
			comparison->groups |= GROUP_BIT(fields->at[i].index);
	}
}

/* One of @dumps may be NULL. */
static int compare(struct comparison *comparison, const struct profile *const profiles[SIDE_COUNT],
		   const struct dump *const dumps[SIDE_COUNT])
{
	struct ranking ranking = { comparison };
	int result;

	choose_columns(comparison);
	for (int side = 0; side < SIDE_COUNT; side++) {
		comparison->rest.tally[side] = &comparison->rests[side];
		comparison->total.tally[side] = &nothing;
		if (dumps[side] && open_side(comparison, side, profiles[side], dumps[side]))
			return -ENOMEM;
	}
	judge(comparison, &comparison->total);
	result = rank_matches(&ranking) ?: make_changes(&ranking);
	free(ranking.matches);
	return result;
}

const struct dump *find_sampled(const struct profile *profile, const struct event *event)
{
	for (size_t i = 0; i < profile->count; i++)
		if (dump_has_samples(&profile->dumps[i]) &&
		    event_equal(&profile->dumps[i].event, event))
			return &profile->dumps[i];
	return NULL;
}

int for_each_comparison(const struct view *view, const struct profile *const profiles[SIDE_COUNT],
			int (*write)(FILE *out, const struct comparison *comparison), FILE *out)
{
	size_t written = 0;
	int result = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < profiles[side]->count && !result; i++) {
			const struct event *event = &profiles[side]->dumps[i].event;
			const struct dump *const dumps[] = { find_sampled(profiles[BEFORE], event),
							     find_sampled(profiles[AFTER], event) };
			struct comparison comparison = { view, .first = !written };
			char title[EVENT_TITLE_SIZE];

			if (!dumps[side] || (side == AFTER && dumps[BEFORE]))
				continue;
			if (!dumps[!side])
				notice("warning: event %s (source %s) has samples only %s; costs of different events are not compared",
				       event_title(event, title), event->source.escaped,
				       side_names[side]);
			result = compare(&comparison, profiles, dumps) ?: write(out, &comparison);
			table_free(comparison.tables[BEFORE]);
			table_free(comparison.tables[AFTER]);
			free(comparison.changes);
			written++;
		}
	}
	if (!written)
		notice("neither side has samples");
	return result;
}
