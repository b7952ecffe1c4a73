// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tables, listings and comparisons for people, laid out as perf does. */
#include <math.h>

#include "format/formats.h"
#include "format/workloads.h"
#include "view/abbreviate.h"
#include "view/change_cell.h"
#include "view/stacks.h"
#include "view/summary.h"

#define GAP 2	 /* between columns, but not between the buckets of a group */
#define INDENT 3 /* for each level of a hierarchy */
#define WIDEST_KEY 64
#define ELLIPSIS "..."

#define CALLER_INDENT 10
#define MAX_CHAINS 5 /* of callers, under a row */
#define MIN_CHAIN_PERCENT 1

#define RATE_WIDTH 9
#define NOISE_MARK "~"
#define SMALLEST_MOVE 0.05 /* in points; less would print as zero */

#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_PLAIN "\033[0m"

/* Holds blanks back until something follows them, so that no line ends in any. */
struct printer {
	FILE *out;
	const struct table *table;
	unsigned int blanks;
};

static void print_bytes(struct printer *printer, const char *text, size_t size)
{
	for (; size && printer->blanks; printer->blanks--)
		fputc_unlocked(' ', printer->out);
	fwrite_unlocked(text, 1, size, printer->out);
}

static void print(struct printer *printer, const char *text)
{
	print_bytes(printer, text, strlen(text));
}

static void repeat(struct printer *printer, const char *text, unsigned int times)
{
	while (times--)
		print(printer, text);
}

static void end_line(struct printer *printer)
{
	printer->blanks = 0;
	print(printer, "\n");
}

/* Leaves out the middle: paths differ at either end. */
static void print_shortened(struct printer *printer, const struct text *text, unsigned int width)
{
	unsigned int room = width - strlen(ELLIPSIS), left = display_width(text), head;
	const char *at = text_chars(text);

	head = display_advance(&at, room / 2);
	print_bytes(printer, text_chars(text), at - text_chars(text));
	print(printer, ELLIPSIS);
	left -= head;
	left -= display_advance(&at, left - (room - head));
	if (left > room - head)
		left -= display_advance(&at, 2);
	print(printer, at);
	printer->blanks += room - head - left;
}

static void print_cell(struct printer *printer, const struct column *column,
		       const struct text *text, enum heat heat)
{
	const struct table *table = printer->table;
	bool colored = heat != HEAT_NONE && table->view->color;
	bool may_be_cut = column != &table->columns[table->column_count - 1];
	char buf[MAX_ABBREVIATION];
	unsigned int width, spare;

	text = may_be_cut ? abbreviate(text, column->width, ELLIPSIS, buf) : text;
	width = display_width(text);
	spare = column->width - MIN(width, column->width);
	if (width > column->width && may_be_cut) {
		print_shortened(printer, text, column->width);
		return;
	}
	printer->blanks += column->left ? 0 : spare;
	print(printer, !colored ? "" : heat == HEAT_HOT ? ANSI_RED : ANSI_GREEN);
	print(printer, text_chars(text));
	print(printer, colored ? ANSI_PLAIN : "");
	printer->blanks += column->left ? spare : 0;
}

static bool is_level_key(const struct table *table, const struct column *column)
{
	return table->view->hierarchy && column->field.kind == FIELD_KEY;
}

static unsigned int deepest_indent(const struct table *table)
{
	return INDENT * (table->view->level_count - 1);
}

static void print_group_titles(struct printer *printer)
{
	const struct table *table = printer->table;
	unsigned int width;

	print(printer, "#");
	printer->blanks = 1 + deepest_indent(table);
	for (size_t i = 0, count; i < table->column_count; i += count) {
		struct field field = table->columns[i].field;
		char title[SPANNING_TITLE_SIZE];

		count = columns_span(table, i, &width);
		if (field.kind == FIELD_BUCKET)
			print(printer,
			      spanning_title(group_descs[field.index].title, (int)width, title));
		else
			printer->blanks += width;
		printer->blanks += GAP;
	}
	end_line(printer);
}

/* Leaves the second line open. */
static void print_titles(struct printer *printer)
{
	const struct table *table = printer->table;
	unsigned int width;

	print_group_titles(printer);
	print(printer, "#");
	printer->blanks = 1 + deepest_indent(table);
	for (size_t i = 0, count; i < table->column_count; i += count) {
		count = columns_span(table, i, &width);
		if (is_level_key(table, &table->columns[i]))
			continue;
		for (size_t j = i; j < i + count; j++)
			print_cell(printer, &table->columns[j], text_in(table->columns[j].title),
				   HEAT_NONE);
		printer->blanks += GAP;
	}
}

static void print_header(struct printer *printer)
{
	const struct table *table = printer->table;
	char buf[512];
	const struct text *levels = levels_title(table, buf, sizeof(buf));
	unsigned int width;

	print_titles(printer);
	print(printer, text_chars(levels));
	end_line(printer);
	print(printer, "# ");
	repeat(printer, ".", deepest_indent(table));
	for (size_t i = 0, count; i < table->column_count; i += count) {
		count = columns_span(table, i, &width);
		if (is_level_key(table, &table->columns[i]))
			continue;
		repeat(printer, ".", width);
		printer->blanks += GAP;
	}
	repeat(printer, ".", display_width(levels));
	end_line(printer);
	print(printer, "#\n");
}

/* Leaves the line open. */
static void print_row(struct printer *printer, const struct row *row, bool blank)
{
	const struct table *table = printer->table;
	unsigned int own_keys = table->view->levels[row->depth - 1], width;
	unsigned int key_indent = deepest_indent(table);
	struct cell_text cell = { TEXT("") };

	printer->blanks = GAP + INDENT * (row->depth - 1);
	for (size_t i = 0, count; i < table->column_count; i += count) {
		const struct column *column = &table->columns[i];

		count = columns_span(table, i, &width);
		if (column->field.kind == FIELD_KEY) {
			if (!(own_keys & KEY_BIT(column->field.index)))
				continue;
			printer->blanks += key_indent;
			key_indent = 0;
			/* The label may be wider than a key, so it waits until only keys follow. */
			if (row->is_rest && only_keys_from(table, column))
				break;
		}
		for (; column < &table->columns[i + count]; column++) {
			if (!blank)
				table_cell(table, row, column->field, &cell);
			print_cell(printer, column, cell.text, cell.heat);
		}
		printer->blanks += GAP;
	}
	if (row->is_rest)
		print(printer, text_chars(table_rest_label(table, row, &cell)));
}

static int print_chain(void *ctx, const struct row *row, const struct text *line)
{
	struct printer *printer = ctx;

	printer->blanks = GAP + INDENT * (row->depth - 1) + CALLER_INDENT;
	print(printer, text_chars(line));
	end_line(printer);
	return 0;
}

static int print_table(void *out, struct table *table)
{
	struct printer printer = { out, table };
	int ret = 0;

	fputs("# ", out);
	summary_write(out, table->profile, table->dump, table->view->keys);
	fputs("\n#\n", out);
	table_measure(table);
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].field.kind == FIELD_KEY)
			table->columns[i].width = MIN(table->columns[i].width, WIDEST_KEY);
	if (table->root.child_count)
		print_header(&printer);
	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row)) {
		print_row(&printer, row, false);
		end_line(&printer);
		if (table->view->stacks && !row->child_count && !row->is_rest)
			ret = for_each_chain(table, row, MAX_CHAINS, MIN_CHAIN_PERCENT, print_chain,
					     &printer);
	}
	ret = ret ?: workloads_write_text(out, table);
	end_line(&printer);
	return ret;
}

int text_write(FILE *out, const struct view *view, const struct profile *profile)
{
	if (!count_shown(profile))
		fputs("# no samples\n", out);
	return for_each_table(view, profile, print_table, out);
}

int text_write_listing(FILE *out, const struct annotated *function)
{
	const struct listing *listing = function->listing;
	struct printer printer = { out, function->numbers };
	char text[MAX_LISTING_LINE];

	fputs(function->first ? "# " : "\n# ", out);
	summary_write(out, function->table->profile, function->table->dump, 0);
	fputs("\n# ", out);
	listing_write_title(out, function->table, listing);
	fputc('\n', out);
	print_titles(&printer);
	print(&printer, listing->is_layout ? LAYOUT_TITLE "\n#\n" : LISTING_TITLE "\n#\n");
	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];

		print_row(&printer, &function->numbers->root.children[i], !line->tally);
		print(&printer, text_chars(listing_format_line(listing, line, text, sizeof(text))));
		end_line(&printer);
	}
	return 0;
}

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
	int spare = (int)columns->key_widths[column] - (int)display_width(text);

	fprintf(out, "  %s%*s", text_chars(text),
		column + 1 < comparison->key_count ? MAX(spare, 0) : 0, "");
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
