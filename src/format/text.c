// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tables for people, in perf's look. */
#include <string.h>

#include "format/formats.h"
#include "view/columns.h"
#include "view/stacks.h"
#include "view/style.h"
#include "view/summary.h"

#define GAP 2	 /* between columns, but not between the buckets of a group */
#define INDENT 3 /* for each level of a hierarchy */
#define WIDEST_KEY 64
#define ELLIPSIS "..."

#define CALLER_INDENT 10
#define MAX_CHAINS 5 /* of callers, under a row */
#define MAX_CHAIN_FRAMES 8
#define MIN_CHAIN_PERCENT 1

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

/* Leaves out the middle: paths and C++ names differ at either end. */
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
	bool colored = heat != HEAT_NONE && table->layout->color;
	unsigned int width = display_width(text), spare = column->width - MIN(width, column->width);

	if (width > column->width && column != &table->columns[table->column_count - 1]) {
		print_shortened(printer, text, column->width);
		return;
	}
	printer->blanks += column->left ? 0 : spare;
	print(printer, colored ? heat_color(heat) : "");
	print(printer, text_chars(text));
	print(printer, colored ? ANSI_PLAIN : "");
	printer->blanks += column->left ? spare : 0;
}

static bool is_level_key(const struct table *table, const struct column *column)
{
	return table->layout->hierarchy && column->field.kind == FIELD_KEY;
}

static bool only_keys_from(const struct table *table, size_t first)
{
	while (first < table->column_count && table->columns[first].field.kind == FIELD_KEY)
		first++;
	return first == table->column_count;
}

static unsigned int deepest_indent(const struct table *table)
{
	return INDENT * (table->layout->level_count - 1);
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

/* Prints "Command / Shared Object+Symbol", and returns its width. */
static unsigned int print_level_titles(struct printer *printer)
{
	const struct table *table = printer->table;
	unsigned int width = 0;

	for (unsigned int level = 0; level < table->layout->level_count; level++) {
		const char *before = level ? " / " : "";

		for (size_t i = 0; i < table->column_count; i++) {
			const struct column *column = &table->columns[i];

			if (!is_level_key(table, column) ||
			    !(table->layout->levels[level] & KEY_BIT(column->field.index)))
				continue;
			print(printer, before);
			print(printer, column->title.escaped);
			width += strlen(before) + strlen(column->title.escaped);
			before = "+";
		}
	}
	return width;
}

static void print_header(struct printer *printer)
{
	const struct table *table = printer->table;
	unsigned int width, levels_width;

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
	levels_width = print_level_titles(printer);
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
	repeat(printer, ".", levels_width);
	end_line(printer);
	print(printer, "#\n");
}

static void print_row(struct printer *printer, const struct row *row)
{
	const struct table *table = printer->table;
	unsigned int own_keys = table->layout->levels[row->depth - 1], width;
	unsigned int key_indent = deepest_indent(table);
	struct cell_text cell;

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
			if (row->is_rest && only_keys_from(table, i))
				break;
		}
		for (; column < &table->columns[i + count]; column++) {
			table_cell(table, row, column->field, &cell);
			print_cell(printer, column, cell.text, cell.heat);
		}
		printer->blanks += GAP;
	}
	if (row->is_rest)
		print(printer, text_chars(table_rest_label(table, row, &cell)));
	end_line(printer);
}

static void print_chain(struct printer *printer, const struct row *row,
			const struct stack_share *chain)
{
	const char *left = text_chars(chain->frames), *frame;
	char share[16];
	size_t length;

	snprintf(share, sizeof(share), "%5.1f%%", percent(chain->tally->cost, row->tally.cost));
	printer->blanks = GAP + INDENT * (row->depth - 1) + CALLER_INDENT;
	print(printer, "|-");
	print(printer, share);
	for (int depth = 0; (frame = next_frame(&left, &length)); depth++) {
		print(printer, depth ? " <- " : "  ");
		print_bytes(printer, frame, length);
	}
	end_line(printer);
}

/* The main ways into a row, as shares of its cost. */
static int print_callers(struct printer *printer, const struct row *row)
{
	struct row_stacks chains;
	int ret = row_stacks_get(row, MAX_CHAIN_FRAMES, &chains);

	for (size_t i = 0; i < MIN(chains.count, MAX_CHAINS); i++)
		if (!i || percent(chains.at[i].tally->cost, row->tally.cost) >= MIN_CHAIN_PERCENT)
			print_chain(printer, row, &chains.at[i]);
	row_stacks_release(&chains);
	return ret;
}

static int print_table(void *out, struct table *table)
{
	struct printer printer = { out, table };
	int ret = 0;

	fputs("# ", out);
	summary_write(out, table->profile, table->dump, table->layout->keys);
	fputs("\n#\n", out);
	table_measure(table);
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].field.kind == FIELD_KEY)
			table->columns[i].width = MIN(table->columns[i].width, WIDEST_KEY);
	if (table->root.child_count)
		print_header(&printer);
	for (const struct row *row = row_next(&table->root); row && !ret; row = row_next(row)) {
		print_row(&printer, row);
		if (table->layout->stacks && !row->child_count && !row->is_rest)
			ret = print_callers(&printer, row);
	}
	end_line(&printer);
	return ret;
}

int text_write(FILE *out, struct view *view, const struct profile *profile)
{
	if (!count_shown(profile))
		fputs("# no samples\n", out);
	return for_each_table(view, profile, print_table, out);
}
