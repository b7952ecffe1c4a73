// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <math.h>
#include <string.h>

#include "format/diff/formats.h"
#include "util/width.h"
#include "view/columns.h"
#include "view/style.h"
#include "view/summary.h"

#define RATE_WIDTH 9
#define WIDEST_PADDING 64
#define SMALLEST_MOVE 0.05 /* in points; less would print as zero */

struct columns {
	unsigned int buckets[GROUP_COUNT]; /* BIT() of each that moved in some row */
	unsigned int key_widths[KEY_COUNT];
};

static const struct text *key_text(const struct comparison *comparison, const struct change *change,
				   size_t column, struct cell_text *cell)
{
	return table_cell(comparison_table(comparison), change->row,
			  (struct field){ FIELD_KEY, comparison->keys[column] }, cell);
}

static void measure(const struct comparison *comparison, const struct change *change,
		    struct columns *columns)
{
	struct cell_text cell;

	for (int group = 0; group < GROUP_COUNT; group++)
		for (unsigned int bucket = 0; bucket < group_descs[group].count; bucket++)
			if ((comparison->groups & GROUP_BIT(group)) &&
			    fabs(change_moved(change, group, bucket)) >= SMALLEST_MOVE)
				columns->buckets[group] |= BIT(bucket);
	for (size_t i = 0; change->row && i < comparison->key_count; i++) {
		unsigned int width = display_width(key_text(comparison, change, i, &cell));

		columns->key_widths[i] = MAX(columns->key_widths[i], MIN(width, WIDEST_PADDING));
	}
}

static void print_key(FILE *out, const struct comparison *comparison, const struct columns *columns,
		      size_t column, const struct text *text)
{
	int spare = (int)columns->key_widths[column] - (int)display_width(text);

	fprintf(out, "  %s%*s", text_chars(text),
		column + 1 < comparison->key_count ? MAX(spare, 0) : 0, "");
}

static void print_rate(FILE *out, double rate, bool sign)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P" };
	size_t prefix = 0;
	char text[64];

	for (; fabs(rate) >= 999.995 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		rate /= 1000;
	snprintf(text, sizeof(text), sign && rate != 0 ? "%+.2f%s" : "%.2f%s", rate,
		 prefixes[prefix]);
	fprintf(out, " %*s", RATE_WIDTH, text);
}

static void print_delta(FILE *out, const struct comparison *comparison, const struct change *change)
{
	double delta = change_delta(change), relative = change_percent(change);
	bool colored = comparison->layout->color && delta != 0;

	if (colored)
		fputs(delta > 0 ? ANSI_RED : ANSI_GREEN, out);
	print_rate(out, delta, true);
	if (isnan(relative) || change->rate[AFTER] == 0)
		fprintf(out, " %*s", RATE_WIDTH, delta > 0 ? "new" : delta < 0 ? "gone" : "-");
	else
		fprintf(out, relative < 1e5 ? " %+*.1f%%" : " %+*.1e%%", RATE_WIDTH - 1, relative);
	if (colored)
		fputs(ANSI_PLAIN, out);
}

static void print_change(FILE *out, const struct comparison *comparison,
			 const struct columns *columns, const struct change *change,
			 const char *label)
{
	struct cell_text cell;

	fputc(' ', out);
	print_delta(out, comparison, change);
	print_rate(out, change->rate[BEFORE], false);
	print_rate(out, change->rate[AFTER], false);
	for (int group = 0; group < GROUP_COUNT; group++) {
		fputs(columns->buckets[group] ? "  " : "", out);
		for (unsigned int bucket = 0; bucket < MAX_BUCKETS; bucket++) {
			double moved = change_moved(change, group, bucket);

			if (!(columns->buckets[group] & BIT(bucket)))
				continue;
			if (fabs(moved) >= SMALLEST_MOVE)
				fprintf(out, "%+*.1f", BUCKET_WIDTH, moved);
			else
				fprintf(out, "%*s", BUCKET_WIDTH, isnan(moved) ? "-" : "0.0");
		}
	}
	if (label)
		fprintf(out, "  %s", label);
	for (size_t i = 0; !label && i < comparison->key_count; i++)
		print_key(out, comparison, columns, i, key_text(comparison, change, i, &cell));
	fputc('\n', out);
}

static void print_header(FILE *out, const struct comparison *comparison,
			 const struct columns *columns)
{
	char title[SPANNING_TITLE_SIZE];

	fprintf(out, "#  %s", spanning_title("Cost per second", 4 * (RATE_WIDTH + 1) - 2, title));
	for (int group = 0; group < GROUP_COUNT; group++) {
		int width = __builtin_popcount(columns->buckets[group]) * BUCKET_WIDTH;

		if (width)
			fprintf(out, "  %s",
				spanning_title(group_descs[group].title, width, title));
	}
	fprintf(out, "\n# %*s %*s %*s %*s", RATE_WIDTH, "Change", RATE_WIDTH, "Percent", RATE_WIDTH,
		"Before", RATE_WIDTH, "After");
	for (int group = 0; group < GROUP_COUNT; group++) {
		fputs(columns->buckets[group] ? "  " : "", out);
		for (unsigned int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			if (columns->buckets[group] & BIT(bucket))
				fprintf(out, "%*s", BUCKET_WIDTH,
					group_descs[group].buckets[bucket].label);
	}
	for (size_t i = 0; i < comparison->key_count; i++)
		print_key(out, comparison, columns, i,
			  text_format(title, sizeof(title), "%s",
				      key_descs[comparison->keys[i]].title));
	fputs("\n#\n", out);
}

static void print_summary(FILE *out, const struct comparison *comparison)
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
	if (comparison->groups)
		fputs("# Buckets show how their share of the row moved, in percentage points.\n",
		      out);
	if (comparison->was_cut)
		fputs("# Some rows were cut when logged: what seems new or gone may be in " NAME_REST
		      ".\n",
		      out);
	fputs("#\n", out);
}

int diff_write_text(FILE *out, const struct comparison *comparison)
{
	struct columns columns = { 0 };

	for (size_t i = 0; i < comparison->key_count; i++)
		columns.key_widths[i] = strlen(key_descs[comparison->keys[i]].title);
	for (size_t i = 0; i < comparison->count; i++)
		measure(comparison, &comparison->changes[i], &columns);
	measure(comparison, &comparison->rest, &columns);
	measure(comparison, &comparison->total, &columns);
	print_summary(out, comparison);
	print_header(out, comparison, &columns);
	for (size_t i = 0; i < comparison->count; i++)
		print_change(out, comparison, &columns, &comparison->changes[i], NULL);
	if (comparison->has_rest)
		print_change(out, comparison, &columns, &comparison->rest, NAME_REST);
	print_change(out, comparison, &columns, &comparison->total, "[total]");
	fputc('\n', out);
	return 0;
}
