// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/workloads.h"

#include <math.h>

#include "log/workloads.h"
#include "view/change_cell.h"

#define WIDTH 9
#define SHOWN 10 /* in text, unless --top is 0 */

static void print_scaled(FILE *out, double value, double step)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P" };
	static const char *const byte_units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB" };
	const char *const *units = step == 1000 ? prefixes : byte_units;
	size_t unit = 0;

	for (; value >= 999.95 && unit + 1 < ARRAY_SIZE(prefixes); unit++)
		value /= step;
	fprintf(out, " %*.1f%s", WIDTH - (int)strlen(units[unit]), value, units[unit]);
}

static void print_usage(FILE *out, const struct usage *usage, enum usage_field field,
			double seconds)
{
	enum usage_unit unit = usage_descs[field].unit;
	double value =
		field == USAGE_ANON_HUGE ? usage_huge_share(usage) : usage_value(usage, field);

	if (unit != USAGE_BYTES)
		value /= seconds;
	if (!isfinite(value))
		fprintf(out, " %*s", WIDTH, "-");
	else if (field == USAGE_ANON_HUGE || unit == USAGE_SECONDS)
		fprintf(out, " %*.1f%%", WIDTH - 1, 100 * value);
	else
		print_scaled(out, value, unit == USAGE_BYTES ? 1024 : 1000);
}

static void print_titles(FILE *out, const char *first, const char *second)
{
	fprintf(out, "#\n# Workloads, with the kernel's counters for their cgroups\n#%s %*s", first,
		WIDTH, second);
	for (int field = 0; field < USAGE_COUNT; field++)
		fprintf(out, " %*s", WIDTH, usage_descs[field].title);
	fputs("  Cgroup\n", out);
}

static void print_rest_of_line(FILE *out, const struct table *table, const struct workload_row *row)
{
	for (int field = 0; field < USAGE_COUNT; field++)
		print_usage(out, &row->usage, field, dump_seconds(table->profile, table->dump));
	fprintf(out, "  %s", text_chars(row->keys[0]));
	for (int i = 1; i < WORKLOAD_KEY_COUNT; i++)
		if (text_compare(row->keys[i], TEXT(NAME_NONE)))
			fprintf(out, ", %s %s", key_descs[KEY_CGROUP + i].name,
				text_chars(row->keys[i]));
	fputc('\n', out);
}

/* Says so, if row @index is the first of those that are left out. */
static bool is_cut(FILE *out, const struct view *view, size_t index, size_t count)
{
	if (!view->top || index < SHOWN)
		return false;
	fprintf(out, "# and %zu more, which --top 0 shows\n", count - index);
	return true;
}

int workloads_write_text(FILE *out, const struct table *table)
{
	const struct workloads *workloads = &table->dump->workloads;
	struct workload_row **rows = workloads_sorted(workloads);

	if (!rows)
		return -ENOMEM;
	if (*rows)
		print_titles(out, "", "Overhead");
	for (size_t i = 0; rows[i] && !is_cut(out, table->view, i, workloads->rows.count); i++) {
		fprintf(out, "# %*.2f%%", WIDTH - 1,
			percent(rows[i]->tally.cost, table->root.tally.cost));
		print_rest_of_line(out, table, rows[i]);
	}
	free(rows);
	return 0;
}

/* The workloads of both sides, by their cost in both. The caller clears @both. */
static struct workload_row **sort_both(const struct comparison *comparison, struct workloads *both)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		if (comparison->tables[side] &&
		    workloads_merge(both, &comparison->tables[side]->dump->workloads))
			return NULL;
	return workloads_sorted(both);
}

static const struct workload_row *find_in(const struct table *table, const struct workload_row *row)
{
	return table ? workloads_find(&table->dump->workloads, row->keys) : NULL;
}

static double cost_per_second(const struct table *table, const struct workload_row *row)
{
	return row->tally.cost / dump_seconds(table->profile, table->dump);
}

int workloads_write_diff_text(FILE *out, const struct comparison *comparison)
{
	struct workloads both = { 0 };
	struct workload_row **rows = sort_both(comparison, &both);
	int ret = rows ? 0 : -ENOMEM;
	char text[COST_TEXT_SIZE];

	if (rows && *rows)
		print_titles(out, "       ", comparison_unit(comparison, text));
	for (size_t i = 0; rows && rows[i] && !is_cut(out, comparison->view, i, both.rows.count);
	     i++) {
		for (int side = 0; side < SIDE_COUNT; side++) {
			const struct table *table = comparison->tables[side];
			const struct workload_row *row = find_in(table, rows[i]);

			if (!row)
				continue;
			cost_text(comparison->event,
				  comparison->view->by_total ? row->tally.cost :
							       cost_per_second(table, row),
				  false, text);
			fprintf(out, "# %-6s %*s", side_names[side], WIDTH, text);
			print_rest_of_line(out, table, row);
		}
	}
	free(rows);
	workloads_clear(&both);
	return ret;
}

static json_t *encode_pair(const struct comparison *comparison, const struct workload_row *either)
{
	json_t *pair = json_object();

	put_workload_keys(&pair, either);
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct table *table = comparison->tables[side];
		const struct workload_row *row = find_in(table, either);
		json_t *object = row ? json_object() : json_null();

		if (row) {
			put_workload_totals(&object, row, comparison->groups);
			json_set(&object, "cost_per_second",
				 json_figure(cost_per_second(table, row)));
		}
		json_set(&pair, side_names[side], object);
	}
	return pair;
}

int workloads_write_diff_json(FILE *out, const struct comparison *comparison)
{
	struct workloads both = { 0 };
	struct workload_row **rows = sort_both(comparison, &both);
	int ret = rows ? 0 : -ENOMEM;

	for (size_t i = 0; !ret && rows[i]; i++)
		ret = json_print(out, i ? "," : ",\"" LOG_WORKLOADS "\":[",
				 encode_pair(comparison, rows[i]), 0);
	if (both.rows.count)
		fputc(']', out);
	free(rows);
	workloads_clear(&both);
	return ret;
}
