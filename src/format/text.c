// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tables and listings for people, laid out as perf does. */
#include <math.h>

#include "format/formats.h"
#include "format/printer.h"
#include "format/workloads.h"
#include "view/change_cell.h"
#include "view/stacks.h"
#include "view/summary.h"

#define GAP 2	 /* between columns, but not between the buckets of a group */
#define INDENT 3 /* for each level of a hierarchy */

#define CALLER_INDENT 10
#define MAX_CHAINS 5 /* of callers, under a row */
#define MIN_CHAIN_PERCENT 1

static void print_cell(struct printer *printer, const struct column *column,
		       const struct text *text, enum heat heat)
{
	const struct table *table = printer->table;
	bool colored = heat != HEAT_NONE && table->view->color;
	bool may_be_cut = column != &table->columns[table->column_count - 1];
	unsigned int width = display_width(text), spare = column->width - MIN(width, column->width);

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
