// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Comparisons of two profiles, for people. */
#include <math.h>

#include "format/formats.h"
#include "format/printer.h"
#include "format/workloads.h"
#include "view/change_cell.h"
#include "view/summary.h"

#define RATE_WIDTH 9
#define NOISE_MARK "~"
#define SMALLEST_MOVE 0.05 /* in points; less would print as zero */

struct diff_columns {
	unsigned int buckets[GROUP_COUNT]; /* BIT() of each that moved in some row */
	unsigned int key_widths[KEY_COUNT];
	bool has_noise;
};

static const struct text *key_text(const struct comparison *comparison, const struct change *change,
				   size_t column, struct cell_text *cell)
{
	return table_cell(comparison_table(comparison), change->row,
			  (struct field){ FIELD_KEY, comparison->keys[column] }, cell);
}

static void measure_change(const struct comparison *comparison, const struct change *change,
			   struct diff_columns *columns)
{
	const struct field_list *fields = &comparison->view->fields;
	struct cell_text cell;

	columns->has_noise |= change->noise;
	for_each_bucket (group, bucket, comparison->groups)
		if (fields_have(fields, (struct field){ FIELD_BUCKET, group, bucket }) ||
		    (fields_have(fields, (struct field){ FIELD_GROUP, group }) &&
		     fabs(change_moved(change, group, bucket)) >= SMALLEST_MOVE))
			columns->buckets[group] |= BIT(bucket);
	for (size_t i = 0; change->row && i < comparison->key_count; i++) {
		unsigned int width = display_width(key_text(comparison, change, i, &cell));

		columns->key_widths[i] = MAX(columns->key_widths[i], MIN(width, WIDEST_KEY));
	}
}

static void print_key(FILE *out, const struct comparison *comparison,
		      const struct diff_columns *columns, size_t column, const struct text *text)
{
	struct printer printer = { out, .blanks = 2 };

	if (column + 1 == comparison->key_count) {
		print(&printer, text_chars(text));
		return;
	}
	print_shortened(&printer, text, columns->key_widths[column]);
	fprintf(out, "%*s", printer.blanks, "");
}

static void print_rate(FILE *out, const struct comparison *comparison, double rate, bool sign)
{
	char text[COST_TEXT_SIZE];

	fprintf(out, " %*s", RATE_WIDTH, cost_text(comparison->event, rate, sign, text));
}

static void print_values(FILE *out, const struct comparison *comparison,
			 const struct change *change)
{
	struct cell_text cell;

	for (size_t i = 0; i < comparison->view->named.count; i++)
		for (int side = 0; side < SIDE_COUNT; side++)
			fprintf(out, "%s %*s", side == BEFORE ? " " : "", RATE_WIDTH,
				text_chars(change_cell(comparison, change, side,
						       comparison->view->named.at[i], &cell)));
}

static void print_delta(FILE *out, const struct comparison *comparison, const struct change *change)
{
	double delta = change_delta(change), relative = change_percent(change);
	bool colored = comparison->view->color && delta != 0 && !change->noise;

	if (colored)
		fputs(delta > 0 ? ANSI_RED : ANSI_GREEN, out);
	print_rate(out, comparison, delta, true);
	if (isnan(relative) || change->rate[AFTER] == 0)
		fprintf(out, " %*s", RATE_WIDTH, delta > 0 ? "new" : delta < 0 ? "gone" : "-");
	else
		fprintf(out, relative < 1e5 ? " %+*.1f%%" : " %+*.1e%%", RATE_WIDTH - 1, relative);
	if (colored)
		fputs(ANSI_PLAIN, out);
}

static void print_change(FILE *out, const struct comparison *comparison,
			 const struct diff_columns *columns, const struct change *change,
			 const char *label)
{
	struct cell_text cell;

	fputc(' ', out);
	print_delta(out, comparison, change);
	fputs(change->noise ? " " NOISE_MARK : "  ", out);
	print_rate(out, comparison, change->rate[BEFORE], false);
	print_rate(out, comparison, change->rate[AFTER], false);
	print_values(out, comparison, change);
	for (int group = 0; group < GROUP_COUNT; group++) {
		fputs(columns->buckets[group] ? "  " : "", out);
		for (unsigned int bucket = 0; bucket < MAX_BUCKETS; bucket++) {
			double moved = change_moved(change, group, bucket);

			if (!(columns->buckets[group] & BIT(bucket)))
				continue;
			if (fabs(moved) >= SMALLEST_MOVE)
				fprintf(out, "%+*.1f", bucket_width(group), moved);
			else
				fprintf(out, "%*s", bucket_width(group),
					isnan(moved) ? "-" : "0.0");
		}
	}
	if (label)
		fprintf(out, "  %s", label);
	for (size_t i = 0; !label && i < comparison->key_count; i++)
		print_key(out, comparison, columns, i, key_text(comparison, change, i, &cell));
	fputc('\n', out);
}

static void print_diff_header(FILE *out, const struct comparison *comparison,
			      const struct diff_columns *columns)
{
	char title[SPANNING_TITLE_SIZE], unit[COST_TEXT_SIZE], name[FIELD_NAME_SIZE];

	fprintf(out, "#  %s",
		spanning_title(comparison_unit(comparison, unit), 4 * (RATE_WIDTH + 1), title));
	for (size_t i = 0; i < comparison->view->named.count; i++) {
		struct field field = comparison->view->named.at[i];
		const char *label = field_descs[field.kind].title;

		label = label ?: text_chars(field_name(comparison->view, field, name));
		fprintf(out, "  %s", spanning_title(label, 2 * RATE_WIDTH + 1, title));
	}
	for (int group = 0; group < GROUP_COUNT; group++) {
		int width = __builtin_popcount(columns->buckets[group]) * bucket_width(group);

		if (width)
			fprintf(out, "  %s",
				spanning_title(group_descs[group].title, width, title));
	}
	fprintf(out, "\n# %*s %*s   %*s %*s", RATE_WIDTH, "Change", RATE_WIDTH, "Percent",
		RATE_WIDTH, "Before", RATE_WIDTH, "After");
	for (size_t i = 0; i < comparison->view->named.count; i++)
		fprintf(out, "  %*s %*s", RATE_WIDTH, "Before", RATE_WIDTH, "After");
	for (int group = 0; group < GROUP_COUNT; group++) {
		fputs(columns->buckets[group] ? "  " : "", out);
		for (unsigned int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			if (columns->buckets[group] & BIT(bucket))
				fprintf(out, "%*s", bucket_width(group),
					group_descs[group].buckets[bucket].label);
	}
	for (size_t i = 0; i < comparison->key_count; i++)
		print_key(out, comparison, columns, i,
			  text_format(title, sizeof(title), "%s",
				      key_descs[comparison->keys[i]].title));
	fputs("\n#\n", out);
}

static void print_measure(FILE *out, const struct comparison *comparison)
{
	struct table *const *tables = comparison->tables;

	if (!comparison->view->by_total)
		return;
	if (tables[BEFORE] && tables[AFTER] && tables[BEFORE]->profile->launch.start_ms &&
	    tables[AFTER]->profile->launch.start_ms)
		fputs("# Each side is one run of a command, so totals are compared; --compare rate gives cost per second.\n",
		      out);
	else
		fputs("# Totals are compared, however long each side took.\n", out);
}

static void print_sides(FILE *out, const struct comparison *comparison,
			const struct diff_columns *columns)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct table *table = comparison->tables[side];

		fprintf(out, "# %s: %s", side_names[side], side == AFTER ? " " : "");
		if (table)
			summary_write(out, table->profile, table->dump, 0);
		else
			fputs("no samples of this event", out);
		fputc('\n', out);
	}
	print_measure(out, comparison);
	if (columns->has_noise)
		fputs("# " NOISE_MARK
		      " marks a change in cost that sampling noise could explain. Such rows come last.\n",
		      out);
	if (comparison->groups)
		fputs("# Buckets show how their share of the row moved, in percentage points.\n",
		      out);
	if (comparison->was_cut)
		fputs("# Some rows were cut when logged: what seems new or gone may be in " NAME_REST
		      ".\n",
		      out);
	fputs("#\n", out);
}

int text_write_diff(FILE *out, const struct comparison *comparison)
{
	struct diff_columns columns = { 0 };

	for (size_t i = 0; i < comparison->key_count; i++)
		columns.key_widths[i] = strlen(key_descs[comparison->keys[i]].title);
	for (size_t i = 0; i < comparison->count; i++)
		measure_change(comparison, &comparison->changes[i], &columns);
	measure_change(comparison, &comparison->rest, &columns);
	measure_change(comparison, &comparison->total, &columns);
	print_sides(out, comparison, &columns);
	print_diff_header(out, comparison, &columns);
	for (size_t i = 0; i < comparison->count; i++)
		print_change(out, comparison, &columns, &comparison->changes[i], NULL);
	if (comparison->has_rest)
		print_change(out, comparison, &columns, &comparison->rest, NAME_REST);
	print_change(out, comparison, &columns, &comparison->total, "[total]");
	if (workloads_write_diff_text(out, comparison))
		return -ENOMEM;
	fputc('\n', out);
	return 0;
}
