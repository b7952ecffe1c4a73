// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "util/hashset.h"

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

static void set_rates(const struct comparison *comparison, struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct table *table = comparison->tables[side];

		if (table)
			change->rate[side] = change->tally[side]->cost /
					     dump_seconds(table->profile, table->dump);
	}
}

static int add_rows(struct comparison *comparison, enum side side, struct hashset *by_id)
{
	const struct table *table = comparison->tables[side];

	for (size_t i = 0; table && i < table->root.child_count; i++) {
		const struct row *row = &table->root.children[i];
		struct change *change = hashset_find(by_id, hash_number(row->id), NULL, NULL);

		if (row->is_rest) {
			comparison->rests[side] = row->tally;
			comparison->has_rest = comparison->was_cut = true;
			continue;
		}
		if (!change) {
			change = &comparison->changes[comparison->count++];
			*change = (struct change){ row, { &nothing, &nothing } };
			if (hashset_add(by_id, hash_number(row->id), change))
				return -ENOMEM;
		}
		change->tally[side] = &row->tally;
		set_rates(comparison, change);
	}
	return 0;
}

/* Gains and losses rank alike. Among equals the costlier row leads. */
static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(fabs(change_delta(b)), fabs(change_delta(a))) ?:
		       COMPARE(b->rate[AFTER], a->rate[AFTER])	     ?:
		       hist_entry_compare(a->row->entries[0].entry, b->row->entries[0].entry,
					  a->row->keys);
}

static void rank_and_cut(struct comparison *comparison)
{
	const struct view *view = comparison->view;
	double whole = MAX(comparison->total.rate[BEFORE], comparison->total.rate[AFTER]);

	qsort(comparison->changes, comparison->count, sizeof(struct change), compare_changes);
	for (; comparison->count; comparison->count--) {
		const struct change *last = &comparison->changes[comparison->count - 1];

		if ((!view->top || comparison->count <= view->top) &&
		    percent(fabs(change_delta(last)), whole) >= view->percent_limit)
			break;
		for (int side = 0; side < SIDE_COUNT; side++)
			tally_add(&comparison->rests[side], last->tally[side]);
		comparison->has_rest = true;
	}
	set_rates(comparison, &comparison->rest);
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
	const struct table_options all_rows = { .all_rows = true };
	struct hashset by_id = { 0 };
	size_t most = 1;
	int result;

	choose_columns(comparison);
	for (int side = 0; side < SIDE_COUNT; side++) {
		struct table **table = &comparison->tables[side];

		comparison->rest.tally[side] = &comparison->rests[side];
		comparison->total.tally[side] = &nothing;
		if (!dumps[side])
			continue;
		if (table_new(comparison->view, profiles[side], dumps[side], &all_rows, table))
			return -ENOMEM;
		comparison->event = &dumps[side]->event;
		comparison->groups &= dumps[side]->event.measured;
		comparison->total.tally[side] = &(*table)->root.tally;
		most += (*table)->root.child_count;
	}
	set_rates(comparison, &comparison->total);
	comparison->changes = calloc(most, sizeof(*comparison->changes));
	if (!comparison->changes)
		return -ENOMEM;
	result = add_rows(comparison, BEFORE, &by_id) ?: add_rows(comparison, AFTER, &by_id);
	hashset_clear(&by_id, NULL);
	if (!result)
		rank_and_cut(comparison);
	return result;
}

const struct dump *find_sampled(const struct profile *profile, const struct event *event)
{
	for (size_t i = 0; i < profile->count; i++)
		if (hist_total(profile->dumps[i].hist)->samples > 0 &&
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
