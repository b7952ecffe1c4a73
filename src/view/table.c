// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/hashset.h"

#define COST_EXPONENTS 64

/* A row that may yet be cut. Small, since there may be one for every row of the hist. */
struct uncut_row {
	struct row_entry *entries;
	size_t entry_count;
	double cost;
	double *ranks; /* the values of the fields to order by */
};

struct builder {
	struct table *table;
	const struct field *order;
	size_t order_count;
	size_t top;
	double percent_limit;
	const char *filter;
	bool chronological;
	unsigned int level_keys; /* of the level being sorted */
	bool all_differ;	 /* in those keys: the entries of its parent */
};

static void release(struct row *row)
{
	for (size_t i = 0; i < row->child_count; i++)
		release(&row->children[i]);
	free(row->children);
	free(row->metrics);
	free(row->line);
}

static void sum_entries(struct tally *sum, const struct uncut_row *candidate)
{
	for (size_t i = 0; i < candidate->entry_count; i++)
		tally_add(sum, hist_entry_tally(candidate->entries[i].entry));
}

static int make_row(const struct table *table, struct row *parent,
		    const struct uncut_row *candidate, struct row *row)
{
	*row = (struct row){
		.id = hist_entry_hash(candidate->entries->entry, table->view->levels[parent->depth],
				      parent->id),
		.depth = parent->depth + 1,
		.keys = parent->keys | table->view->levels[parent->depth],
		.parent = parent,
		.entries = candidate->entries,
		.entry_count = candidate->entry_count,
	};
	sum_entries(&row->tally, candidate);
	return row_derive(table, row);
}

static int rank(const struct builder *builder, struct row *parent, struct uncut_row *candidate)
{
	struct row row;
	int ret = make_row(builder->table, parent, candidate, &row);

	for (size_t i = 0; i < builder->order_count && !ret; i++) {
		struct field field = builder->order[i];
		double value = 0;

		if (field.kind != FIELD_KEY)
			value = field_descs[field.kind].value(builder->table, &row, field);
		candidate->ranks[i] = isfinite(value) ? value : -INFINITY;
	}
	release(&row);
	return ret;
}

static int compare_entries(const void *left, const void *right, void *keys)
{
	const struct row_entry *a = left, *b = right;

	return COMPARE(a->id, b->id) ?:
				       hist_entry_compare(a->entry, b->entry, *(unsigned int *)keys);
}

/* The levels above the times of a time line keep their order by cost. */
static bool is_time_level(const struct builder *builder)
{
	return builder->chronological && builder->level_keys & KEY_BIT(KEY_TIME);
}

static int compare_by_key(const struct builder *builder, const struct uncut_row *a,
			  const struct uncut_row *b, enum key key)
{
	const struct hist_entry *left = a->entries->entry, *right = b->entries->entry;

	if (!(builder->level_keys & KEY_BIT(key)) ||
	    (builder->chronological && !is_time_level(builder)))
		return 0;
	if (key != KEY_TIME)
		return hist_entry_compare(left, right, KEY_BIT(key));
	/* Seconds since boot differ in their number of digits. */
	return strverscmp(text_chars(hist_entry_key(left, key).text),
			  text_chars(hist_entry_key(right, key).text));
}

static bool in_same_quantum(const struct builder *builder, const struct uncut_row *a,
			    const struct uncut_row *b)
{
	for (size_t i = 0; i < builder->order_count; i++)
		if (compare_by_key(builder, a, b, builder->order[i].index))
			return false;
	return true;
}

static int compare_candidates(const void *left, const void *right, void *ctx)
{
	const struct uncut_row *a = left, *b = right;
	const struct builder *builder = ctx;
	int order = 0;

	for (size_t i = 0; i < builder->order_count && !order; i++) {
		struct field field = builder->order[i];

		if (field.kind == FIELD_KEY)
			order = compare_by_key(builder, a, b, field.index);
		else
			order = COMPARE(b->ranks[i], a->ranks[i]);
	}
	order = order ?: COMPARE(b->cost, a->cost);
	return order ?:
		       hist_entry_compare(a->entries->entry, b->entries->entry,
					  builder->level_keys);
}

static unsigned int cost_exponent(const struct uncut_row *candidate)
{
	return candidate->cost >= 1 ? MIN(ilogb(candidate->cost), COST_EXPONENTS - 1) : 0;
}

/* Brings the entries of @parent that agree in the level's keys together. */
static void group(struct builder *builder, struct row *parent)
{
	struct row_entry *entries = parent->entries;
	unsigned int keys = builder->table->view->levels[parent->depth];

	builder->level_keys = keys;
	builder->all_differ = !(hist_keys(builder->table->dump->hist) & ~(parent->keys | keys));
	if (builder->all_differ)
		return;
	for (size_t i = 0; i < parent->entry_count; i++)
		entries[i].id = hist_entry_hash(entries[i].entry, keys, parent->id);
	qsort_r(entries, parent->entry_count, sizeof(*entries), compare_entries, &keys);
}

/* Moves @run, which starts as all zero, to the next entries that agree. False at the end. */
static bool next_run(struct builder *builder, const struct row *parent, struct uncut_row *run)
{
	struct row_entry *at = run->entries ? run->entries + run->entry_count : parent->entries;
	const struct row_entry *end = parent->entries + parent->entry_count;

	for (*run = (struct uncut_row){ at }; at < end; at++, run->entry_count++) {
		if (run->entry_count &&
		    (builder->all_differ || compare_entries(at - 1, at, &builder->level_keys)))
			break;
		row_entry_prefetch(at, end - at);
		run->cost += hist_entry_cost(at->entry);
	}
	return run->entry_count;
}

/* A run whose cost has a lower exponent than this cannot be among the top. */
static unsigned int least_exponent(struct builder *builder, const struct row *parent)
{
	size_t by_exponent[COST_EXPONENTS] = { 0 };
	unsigned int least = COST_EXPONENTS;

	if (!builder->top || builder->order_count)
		return 0;
	for (struct uncut_row run = { 0 }; next_run(builder, parent, &run);)
		by_exponent[cost_exponent(&run)]++;
	for (size_t above = 0; least && above < builder->top;)
		above += by_exponent[--least];
	return least;
}

static void hide(struct row *rest, const struct uncut_row *candidate)
{
	sum_entries(&rest->tally, candidate);
	rest->hidden++;
}

/*
 * Lists the runs that may be shown and returns how many, and adds the others to @rest. Most rows
 * are cut, and most of those tie in cost, which would have their names compared.
 */
static size_t shortlist(struct builder *builder, const struct row *parent,
			struct uncut_row *candidates, struct row *rest)
{
	unsigned int least = least_exponent(builder, parent);
	size_t count = 0;

	for (struct uncut_row run = { 0 }; next_run(builder, parent, &run);) {
		if (cost_exponent(&run) < least)
			hide(rest, &run);
		else
			candidates[count++] = run;
	}
	return count;
}

/* Makes rows of the candidates that the limits let through, and adds the others to @rest. */
static int cut(const struct builder *builder, struct row *parent,
	       const struct uncut_row *candidates, size_t count, struct row *rest)
{
	size_t most = builder->top ? MIN(builder->top, count) : count, first = 0;
	int ret = 0;

	parent->children =
		calloc((is_time_level(builder) ? count : most) + 1, sizeof(*parent->children));
	if (!parent->children)
		return -ENOMEM;
	for (size_t i = 0; i < count && !ret; i++) {
		double share = percent(candidates[i].cost, builder->table->root.tally.cost);

		if (i && is_time_level(builder) &&
		    !in_same_quantum(builder, &candidates[i - 1], &candidates[i]))
			first = parent->child_count;
		if (parent->child_count - first < most && share >= builder->percent_limit) {
			ret = make_row(builder->table, parent, &candidates[i],
				       &parent->children[parent->child_count++]);
		} else {
			hide(rest, &candidates[i]);
		}
	}
	if (ret || !(rest->hidden || rest->tally.samples || rest->tally.period || rest->tally.cost))
		return ret;
	parent->children[parent->child_count] = *rest;
	return row_derive(builder->table, &parent->children[parent->child_count++]);
}

/* Builds the levels below @parent. @unlisted is its cost that no entry of it holds. */
static int unfold(struct builder *builder, struct row *parent, const struct tally *unlisted)
{
	struct uncut_row *candidates =
		reallocarray(NULL, parent->entry_count + 1, sizeof(*candidates));
	double *ranks = calloc(parent->entry_count * builder->order_count + 1, sizeof(*ranks));
	struct row rest = { .tally = *unlisted,
			    .id = hash_number(~parent->id),
			    .is_rest = true,
			    .depth = parent->depth + 1,
			    .keys = parent->keys,
			    .parent = parent };
	size_t count;
	int ret = -ENOMEM;

	if (!candidates || !ranks)
		goto out;
	group(builder, parent);
	count = shortlist(builder, parent, candidates, &rest);
	for (size_t i = 0; i < count && builder->order_count; i++) {
		candidates[i].ranks = &ranks[i * builder->order_count];
		if (rank(builder, parent, &candidates[i]))
			goto out;
	}
	qsort_r(candidates, count, sizeof(*candidates), compare_candidates, builder);
	ret = cut(builder, parent, candidates, count, &rest);
out:
	free(candidates);
	free(ranks);
	if (parent->depth + 1 == builder->table->view->level_count)
		return ret;
	for (size_t i = 0; i < parent->child_count && !ret; i++)
		if (parent->children[i].entries)
			ret = unfold(builder, &parent->children[i], &(struct tally){ 0 });
	return ret;
}

static bool passes_filter(const struct builder *builder, const struct hist_entry *entry)
{
	if (!builder->filter || !*builder->filter)
		return true;
	for (unsigned int left = builder->table->view->keys; left; left &= left - 1) {
		enum key key = __builtin_ctz(left);
		union value value = hist_entry_key(entry, key);
		char number[24];

		if (key_descs[key].numeric)
			value.text = text_format(number, sizeof(number), "%" PRId64, value.number);
		if (strcasestr(text_chars(value.text), builder->filter))
			return true;
	}
	return false;
}

/* 1 if the entry's line is contended, 0 if it is not known to be, or -ENOMEM. */
static int judge_entry(struct table *table, const struct row_entry *entry)
{
	enum sharing verdict;
	enum basis basis;
	struct line *line;

	if (merge_lines(table, entry, 1, &line))
		return -ENOMEM;
	verdict = line_verdict(line, &basis);
	line_free(line);
	if (basis == BASIS_THIN || !hist_line(table->dump->hist, entry->entry))
		table->unjudged += tally_access_cost(hist_entry_tally(entry->entry));
	return verdict != SHARING_NONE;
}

static bool is_in_zoom(const struct table_options *options, const struct hist_entry *entry)
{
	for (size_t i = 0; i < options->zoom_count; i++) {
		const struct where *zoom = &options->zooms[i];
		union value values[KEY_COUNT];

		for (unsigned int left = zoom->keys; left; left &= left - 1)
			values[__builtin_ctz(left)] = hist_entry_key(entry, __builtin_ctz(left));
		if (!where_keeps(zoom, zoom->keys, values))
			return false;
	}
	return true;
}

/* Gives the root the entries that the view wants, and adds the others to @unlisted. */
static int select_entries(const struct builder *builder, const struct table_options *options,
			  struct tally *unlisted)
{
	const struct hist *hist = builder->table->dump->hist;
	struct row *root = &builder->table->root;
	struct row_entry next = { 0 };

	root->entries = calloc(hist_size(hist) + 1, sizeof(*root->entries));
	if (!root->entries)
		return -ENOMEM;
	for (size_t cursor = 0; (next.entry = hist_next(hist, &cursor));) {
		int wanted = passes_filter(builder, next.entry);

		if (!is_in_zoom(options, next.entry))
			continue;
		if (options->zoom_count)
			tally_add(&root->tally, hist_entry_tally(next.entry));
		if (wanted && builder->table->view->contended_only)
			wanted = judge_entry(builder->table, &next);
		if (wanted < 0)
			return wanted;
		if (wanted)
			root->entries[root->entry_count++] = next;
		else
			tally_add(unlisted, hist_entry_tally(next.entry));
	}
	return 0;
}

int table_new(const struct view *view, const struct profile *profile, const struct dump *dump,
	      const struct table_options *options, struct table **out)
{
	struct table_options given = options ? *options : (struct table_options){ 0 };
	struct table *table = malloc(sizeof(*table));
	struct tally unlisted = *hist_rest(dump->hist);
	struct builder builder = {
		.table = table,
		.order = given.order ?: view->order.at,
		.order_count = given.order ? 1 : view->order.count,
		.top = given.all_rows ? 0 : view->top,
		.percent_limit = given.all_rows ? 0 : view->percent_limit,
		.filter = given.filter,
		.chronological = view->chronological && !given.order,
	};

	if (!table)
		return -ENOMEM;
	*table = (struct table){ view, profile, dump, { *hist_total(dump->hist) } };
	if (given.zoom_count)
		table->root.tally = unlisted = (struct tally){ 0 };
	table->unjudged =
		view->contended_only ? MAX(tally_access_cost(&unlisted) - dump->judged_rest, 0) : 0;
	if (select_entries(&builder, &given, &unlisted) || row_derive(table, &table->root) ||
	    unfold(&builder, &table->root, &unlisted) ||
	    columns_choose(table, given.hidden_groups)) {
		table_free(table);
		return -ENOMEM;
	}
	*out = table;
	return 0;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	release(&table->root);
	free(table->root.entries);
	free(table->columns);
	free(table);
}

bool dump_is_shown(const struct profile *profile, const struct dump *dump)
{
	return profile->cpus || dump_has_samples(dump) || counters_lost(dump->counters);
}

size_t count_shown(const struct profile *profile)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->count; i++)
		count += dump_is_shown(profile, &profile->dumps[i]);
	return count;
}

int for_each_table(const struct view *view, const struct profile *profile,
		   int (*write)(void *ctx, struct table *table), void *ctx)
{
	int ret = 0;

	for (size_t i = 0; i < profile->count && !ret; i++) {
		struct table *table = NULL;

		if (dump_is_shown(profile, &profile->dumps[i]))
			ret = table_new(view, profile, &profile->dumps[i], NULL, &table) ?:
				      write(ctx, table);
		table_free(table);
	}
	return ret;
}
