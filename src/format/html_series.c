// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/html_series.h"

#include <math.h>

#include "profile/frames.h"
#include "view/stacks.h"

#define CELL_BYTES 40.0
#define FRAME_BYTES 5
#define SERIES_CELLS 8 /* a series takes as long to load as so many cells */
#define MAX_SUMMED_QUANTA 4096

static uint64_t start_of(const struct hist_entry *entry)
{
	return quantum_start(hist_entry_key(entry, KEY_TIME).text);
}

/* The step that holds @entry, or -1. */
static int step_of(const struct html_steps *steps, const struct hist_entry *entry)
{
	uint64_t start = start_of(entry);

	if (!steps->length)
		return 0;
	if (start < steps->first || (start - steps->first) / steps->length >= steps->count)
		return -1;
	return (int)((start - steps->first) / steps->length);
}

static double step_seconds(const struct html_steps *steps, size_t step,
			   const struct profile *profile, const struct dump *dump)
{
	uint64_t start = steps->first + step * steps->length, quantum = profile->quanta.length;
	struct quanta namer = { quantum };
	double seconds = 0;

	if (!steps->length)
		return dump_seconds(profile, dump);
	if (steps->length / quantum > MAX_SUMMED_QUANTA)
		return (double)steps->length / NS_PER_SECOND;
	for (uint64_t offset = 0; offset < steps->length; offset += quantum)
		seconds += quantum_seconds(profile, dump, quanta_name(&namer, start + offset));
	return seconds;
}

void steps_init(struct html_steps *steps, const struct profile *profile, const struct dump *dump)
{
	const struct quanta *quanta = &profile->quanta;
	const struct hist_entry *entry;
	bool used[MAX_STEPS] = { false };
	int sampled = 0;

	*steps = (struct html_steps){ .count = 1, .untimed = hist_rest(dump->hist)->cost };
	if (quanta->first) {
		uint64_t more = quanta->last / quanta->length - quanta->first / quanta->length;
		uint64_t merged = more / MAX_STEPS + 1;

		steps->first = quanta->first - quanta->first % quanta->length;
		steps->length = merged * quanta->length;
		steps->count = more / merged + 1;
	}
	for (size_t cursor = 0; (entry = hist_next(dump->hist, &cursor));) {
		int step = step_of(steps, entry);

		if (step < 0)
			steps->untimed += hist_entry_cost(entry);
		else
			used[step] = true;
	}
	for (size_t i = 0; i < steps->count; i++) {
		steps->seconds[i] = step_seconds(steps, i, profile, dump);
		/* A recording that barely reaches into a step must not lose its samples there. */
		if (used[i] && steps->seconds[i] <= 0)
			steps->seconds[i] = (double)steps->length / NS_PER_SECOND;
		steps->index[i] =
			used[i] || steps->seconds[i] > 0 || (!sampled && i + 1 == steps->count) ?
				sampled++ :
				-1;
	}
}

/* One series while it is summed. */
struct html_series {
	const struct html_steps *steps;
	struct tally total, at[MAX_STEPS];
};

static void series_add(struct html_series *series, int step, const struct tally *tally)
{
	if (step < 0 || series->steps->index[step] < 0)
		return;
	tally_add(&series->at[step], tally);
	tally_add(&series->total, tally);
}

static void series_add_row(struct html_series *series, const struct row *row)
{
	for (const struct row_entry *at = row->entries; at < row->entries + row->entry_count; at++)
		series_add(series, step_of(series->steps, at->entry), hist_entry_tally(at->entry));
}

/* Moves the sums into @object, with the buckets of @wanted. Returns the number of cells. */
static size_t put_cells(json_t **object, struct html_series *series, unsigned int measured,
			unsigned int wanted)
{
	json_t *columns = json_array(), *cells = json_array();
	size_t count = 0;
	int column = 0;

	wanted &= measured;
	for_each_bucket (group, bucket, measured) {
		if (wanted & GROUP_BIT(group) && series->total.bucket[group][bucket] > 0)
			json_push(&columns, json_integer(column));
		column++;
	}
	for (size_t i = 0; i < series->steps->count; i++) {
		struct tally *tally = &series->at[i];

		if (tally_is_empty(tally))
			continue;
		json_push(&cells, json_integer(series->steps->index[i]));
		json_push(&cells, json_count(tally->samples));
		json_push(&cells, json_count(tally->cost));
		json_push(&cells, json_count((double)tally->footprint));
		for_each_bucket (group, bucket, wanted)
			if (series->total.bucket[group][bucket] > 0)
				json_push(&cells,
					  json_count(10 * percent(tally->bucket[group][bucket],
								  tally->cost)));
		*tally = (struct tally){ 0 };
		count++;
	}
	series->total = (struct tally){ 0 };
	json_set(object, "columns", columns);
	json_set(object, "cells", cells);
	return count;
}

/* Outermost first, by number. Takes their size from *@budget. */
static json_t *encode_frames(struct html_section *section, const struct frames *frames,
			     const char *packed, double *budget)
{
	json_t *numbers = json_array();
	const char *name;

	while ((name = frames_next(frames, &packed))) {
		json_t *number = json_object_get(section->frames, name);

		if (!number) {
			number = json_integer((json_int_t)json_object_size(section->frames));
			if (json_object_set_new_nocheck(section->frames, name, number))
				number = NULL;
			*budget -= (double)strlen(name) / CELL_BYTES;
		}
		*budget -= FRAME_BYTES / CELL_BYTES;
		if (json_array_insert(numbers, 0, number)) {
			json_decref(numbers);
			return NULL;
		}
	}
	return numbers;
}

/* The row's costliest stacks, until *@budget is spent. */
static json_t *encode_stacks(struct html_section *section, struct html_series *series,
			     const struct table *table, const struct row *row, double *budget)
{
	int *steps = calloc(row->entry_count, sizeof(*steps));
	struct row_stacks stacks;
	json_t *list = row_stacks_get(table, row, 0, &stacks) || !steps ? NULL : json_array();

	for (size_t n = 0; list && n < row->entry_count; n++)
		steps[n] = step_of(section->steps, row->entries[n].entry);
	for (size_t i = 0; list && i < stacks.count; i++) {
		union value keys[KEY_COUNT];
		json_t *object;

		if (*budget <= 0) {
			section->cut_stacks++;
			section->cut_stack_cost += hist_entry_cost(stacks.at[i]);
			continue;
		}
		keys[KEY_STACK] = hist_entry_key(stacks.at[i], KEY_STACK);
		for (size_t n = 0; n < row->entry_count; n++) {
			const struct hist *all =
				hist_entry_detail(row->entries[n].entry, DETAIL_STACKS);
			const struct hist_entry *part = all ? hist_find(all, keys) : NULL;

			if (part)
				series_add(series, steps[n], hist_entry_tally(part));
		}
		object = json_object();
		*budget -= 1 + (double)put_cells(&object, series, table->dump->event.measured,
						 GROUP_BIT(GROUP_LEVEL));
		json_set(&object, "frames",
			 encode_frames(section, stacks.frames, text_chars(keys[KEY_STACK].text),
				       budget));
		json_push(&list, object);
	}
	row_stacks_release(&stacks);
	free(steps);
	return list;
}

static json_t *encode_field(const struct table *table, const struct row *row, enum field_kind kind,
			    unsigned int index)
{
	struct cell_text cell;

	return json_text(table_cell(table, row, (struct field){ kind, index }, &cell));
}

/* Without @row, those of a rest. */
json_t *html_encode_keys(const struct table *table, const struct row *row)
{
	json_t *keys = json_object();

	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		if (table->view->keys & KEY_BIT(key))
			json_set(&keys, key_descs[key].name,
				 row ? encode_field(table, row, FIELD_KEY, key) :
				       json_string(NAME_REST));
	return keys;
}

static json_t *encode_description(const struct table *table, const struct row *row)
{
	json_t *object = json_object(), *metrics = json_array();

	json_set(&object, "keys", html_encode_keys(table, row));
	for (size_t i = 0; i < metrics_count(table->view->metrics); i++) {
		json_t *metric = json_object();

		json_set(&metric, "value", json_figure(row->metrics[i].value));
		json_set(&metric, "text", encode_field(table, row, FIELD_METRIC, i));
		json_push(&metrics, metric);
	}
	json_set(&object, "metrics", metrics);
	if (row->line) {
		json_set(&object, "sharing", json_string(sharing_names[row->line->sharing]));
		json_set(&object, "evidence", json_string(evidence_names[row->line->evidence]));
		json_set(&object, "threads", encode_field(table, row, FIELD_THREADS, 0));
		json_set(&object, "cpus", encode_field(table, row, FIELD_CPUS, 0));
	}
	return object;
}

struct ranked_row {
	const struct row *row;
	double size;  /* in cells */
	double worth; /* cost for each cell, so that a short burst competes with a steady row */
};

/* The page works a rest out for itself, so one from a log is worth nothing, unless all must add up.
 */
static struct ranked_row rank_row(const struct html_section *section, const struct row *row)
{
	struct ranked_row ranked = { row, (double)MIN(row->entry_count, section->steps->count) };

	ranked.size += SERIES_CELLS;
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++) {
		const struct text *name = row->keys & KEY_BIT(key) && !key_descs[key].numeric ?
						  row_key(row, key).text :
						  TEXT("");

		if (!section->exact && !text_compare(name, TEXT(NAME_REST)))
			return (struct ranked_row){ 0 };
		ranked.size += (double)strlen(text_chars(name)) / CELL_BYTES;
	}
	ranked.worth = row->tally.cost / ranked.size;
	return ranked;
}

static int by_worth(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(b->worth, a->worth) ?: COMPARE(a->row, b->row);
}

/* Keeps the rows that fit, and returns how many. The others are left in @series if it is exact. */
static size_t choose_rows(struct html_section *section, const struct table *table,
			  struct ranked_row *ranked, struct html_series *series)
{
	const struct row *rows = table->root.children;
	double budget = section->budget;
	size_t count = 0, kept = 0;

	for (const struct row *row = rows; row < rows + table->root.child_count; row++)
		if (!row->is_rest && (ranked[count] = rank_row(section, row)).row)
			count++;
	qsort(ranked, count, sizeof(*ranked), by_worth);
	for (; kept < count && budget > 0; kept++)
		budget -= ranked[kept].size;
	for (size_t i = kept; i < count; i++) {
		section->cut_rows++;
		section->cut_cost += ranked[i].row->tally.cost;
		if (section->exact)
			series_add_row(series, ranked[i].row);
	}
	return kept;
}

json_t *section_encode(struct html_section *section, const struct table *table)
{
	struct ranked_row *ranked = calloc(table->root.child_count + 1, sizeof(*ranked));
	struct html_series *series = calloc(1, sizeof(*series));
	json_t *list = ranked && series ? json_array() : NULL, *object;
	unsigned int measured = table->dump->event.measured;
	double cost = 0, spare = 0;
	size_t kept = 0;

	if (list) {
		series->steps = section->steps;
		kept = choose_rows(section, table, ranked, series);
	}
	if (list && section->exact && section->cut_rows) {
		object = json_object();
		json_set(&object, "keys", html_encode_keys(table, NULL));
		put_cells(&object, series, measured, measured);
		json_push(&list, object);
	}
	for (size_t i = 0; i < kept; i++)
		cost += ranked[i].row->tally.cost;
	for (size_t i = 0; list && i < kept; i++) {
		const struct row *row = ranked[i].row;

		object = encode_description(table, row);
		series_add_row(series, row);
		put_cells(&object, series, measured, measured);
		/* Each row's stacks get its share of the budget, and what the rows before left. */
		spare += section->stack_budget * percent(row->tally.cost, cost) / 100;
		if (section->frames)
			json_set(&object, "stacks",
				 encode_stacks(section, series, table, row, &spare));
		json_push(&list, object);
	}
	free(ranked);
	free(series);
	return list;
}
