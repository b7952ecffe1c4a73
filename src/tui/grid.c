// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/grid.h"

#include <string.h>

#include "tui/label.h"

#define WIDEST_BAR 20
#define NARROWEST_BAR 6 /* the longest title of a group */
#define COMFORTABLE_TEXT 20
#define NARROWEST_TEXT 8
#define NARROWEST_SHARING 14 /* the verdict itself stays whole */
#define LAST_KEY_ROOM (COLS < 120 ? 24 : 48)
#define LEAST_NAME_ROOM 16
#define LEAST_LINE_ROOM 42 /* for names with a source line after them */

static bool is_group(const struct slot *slot)
{
	return slot->columns->field.kind == FIELD_BUCKET;
}

static int gap(const struct grid *grid)
{
	return grid->bars ? 1 : 2;
}

/* Tighter than text output, which keeps perf's widths. */
static int natural_width(const struct table *table, const struct column *column)
{
	unsigned int width = display_width(text_in(column->title));
	struct cell_text cell;

	for (const struct row *row = row_next(&table->root); row; row = row_next(row)) {
		unsigned int own = display_width(table_cell(table, row, column->field, &cell));

		width = MAX(width, own);
	}
	return width;
}

static void make_slots(struct grid *grid)
{
	const struct table *table = grid->table;
	unsigned int unused;

	for (size_t i = 0, count; i < table->column_count && grid->count < MAX_FIELDS; i += count) {
		const struct column *column = &table->columns[i];
		int width = column->field.kind == FIELD_BUCKET ? bucket_width(column->field.index) :
								 natural_width(table, column);

		count = columns_span(table, i, &unused);
		if (!label_holds(table, column->field))
			grid->slots[grid->count++] =
				(struct slot){ column, count, (int)count * width };
	}
}

static int total_width(const struct grid *grid, size_t count)
{
	int width = 0;

	for (size_t i = 0; i < count; i++)
		width += grid->slots[i].width + gap(grid);
	return width;
}

/* Narrows the widest of the first @count slots that is a bar, or text, and above its @least. */
static bool narrow(struct grid *grid, size_t count, bool bar, int least)
{
	struct slot *widest = NULL;

	for (struct slot *slot = grid->slots; slot < grid->slots + count; slot++) {
		bool sharing = slot->columns->field.kind == FIELD_SHARING;

		if ((bar ? grid->bars && is_group(slot) : slot->columns->left) &&
		    slot->width > MAX(least, sharing ? NARROWEST_SHARING : 0) &&
		    (!widest || slot->width > widest->width))
			widest = slot;
	}
	if (widest)
		widest->width--;
	return widest;
}

static bool is_ordered_by(const struct slot *slot, const struct field *order)
{
	for (size_t i = 0; order && i < slot->count; i++)
		if (field_equal(slot->columns[i].field, *order))
			return true;
	return false;
}

/* Leaves out slots of @kind, from the right, until the first @count take at most @room. */
static void leave_out(struct grid *grid, size_t *count, int room, enum field_kind kind,
		      const struct field *order)
{
	for (size_t i = *count; i-- > 1 && total_width(grid, *count) > room;) {
		struct slot *slot = &grid->slots[i];

		if (slot->columns->field.kind != kind || is_ordered_by(slot, order))
			continue;
		memmove(slot, slot + 1, (--grid->count - i) * sizeof(*slot));
		--*count;
		grid->left_out++;
	}
}

/* The last resort, since numbers are of no use without the names behind them. */
static void make_room_for_names(struct grid *grid, size_t count, int room,
				const struct field *order)
{
	const struct view *view = grid->table->view;
	bool has_lines =
		view->hierarchy && view->keys & (KEY_BIT(KEY_SRCLINE) | KEY_BIT(KEY_APP_LINE));

	/* Overhead says much the same. */
	leave_out(grid, &count, room, FIELD_SAMPLES, order);
	room = MAX(room, COLS - (has_lines ? LEAST_LINE_ROOM : LEAST_NAME_ROOM));
	leave_out(grid, &count, room, FIELD_BUCKET, order);
	leave_out(grid, &count, room, FIELD_METRIC, order);
}

void grid_fit(struct grid *grid, const struct table *table, enum grid_style style, int tail,
	      bool whole, const struct field *order)
{
	static const struct {
		bool bar;
		int least;
	} steps[] = {
		{ false, COMFORTABLE_TEXT }, { true, WIDEST_BAR / 2 },	{ false, 12 },
		{ true, NARROWEST_BAR },     { false, NARROWEST_TEXT },
	};
	int room = COLS - tail, needed = 0;
	bool any_group = false;
	size_t count;

	*grid = (struct grid){ .table = table, .whole = whole };
	make_slots(grid);
	count = grid->count;
	/* A key in the last column gets whatever the others leave. */
	if (!tail && count && grid->slots[count - 1].columns->left) {
		count--;
		room -= MIN(grid->slots[count].width, LAST_KEY_ROOM);
	}
	for (const struct slot *slot = grid->slots; slot < grid->slots + count; slot++) {
		needed += gap(grid) +
			  (slot->columns->left ? MIN(slot->width, COMFORTABLE_TEXT) : slot->width);
		any_group |= is_group(slot);
	}
	grid->bars = any_group && (style == GRID_AUTO ? needed > room : style == GRID_BARS);
	for (size_t i = 0; grid->bars && i < count; i++)
		if (is_group(&grid->slots[i]))
			grid->slots[i].width = WIDEST_BAR;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		while ((steps[i].bar || !whole) && total_width(grid, count) > room &&
		       narrow(grid, count, steps[i].bar, steps[i].least))
			;
	if (!whole && (grid->bars || !any_group))
		make_room_for_names(grid, count, room, order);
	grid->width = total_width(grid, grid->count);
}

struct pen grid_draw_header(const struct grid *grid, int y, int scroll, const struct field *order)
{
	struct pen upper = pen_start(y, scroll, A_NORMAL), lower = pen_start(y + 1, scroll, A_BOLD);

	for (const struct slot *slot = grid->slots; slot < grid->slots + grid->count; slot++) {
		const struct column *column = slot->columns;
		char title[SPANNING_TITLE_SIZE];

		upper.x = lower.x;
		if (is_group(slot) && grid->bars) {
			pen_cell(&lower,
				 text_format(title, sizeof(title), "%s",
					     group_descs[column->field.index].title),
				 slot->width, true, A_NORMAL);
			column += slot->count;
		} else if (is_group(slot)) {
			spanning_title(group_descs[column->field.index].title, slot->width, title);
			pen_format(&upper, A_NORMAL, "%s", title);
		}
		for (; column < slot->columns + slot->count; column++)
			pen_cell(&lower, text_in(column->title), slot->width / (int)slot->count,
				 column->left,
				 order && field_equal(*order, column->field) ? A_UNDERLINE : 0);
		lower.x += gap(grid);
	}
	return lower;
}

void grid_draw_row(const struct grid *grid, struct pen *pen, const struct row *row)
{
	struct cell_text cell;

	for (const struct slot *slot = grid->slots; slot < grid->slots + grid->count; slot++) {
		const struct column *column = slot->columns;

		if (row->is_rest && only_keys_from(grid->table, column))
			break;
		if (is_group(slot) && grid->bars) {
			pen_bar(pen, &row->tally, column->field.index, slot->width);
			column += slot->count;
		}
		for (; column < slot->columns + slot->count; column++) {
			table_cell(grid->table, row, column->field, &cell);
			if (column->field.kind == FIELD_KEY && column->left && !grid->whole)
				label_draw_name(pen, cell.text, MIN(slot->width, COLS - pen->x),
						A_NORMAL);
			else
				pen_cell(pen, cell.text, slot->width / (int)slot->count,
					 column->left, heat_style(cell.heat));
		}
		pen->x += gap(grid);
	}
	if (row->is_rest && !grid->table->view->hierarchy)
		pen_text(pen, table_rest_label(grid->table, row, &cell), A_NORMAL);
}

void grid_draw_legend(const struct grid *grid, int y, const struct row *row)
{
	struct pen pen = pen_start(y, 0, A_NORMAL);

	for (const struct slot *slot = grid->slots; slot < grid->slots + grid->count; slot++) {
		for (size_t i = 0; is_group(slot) && i < slot->count; i++) {
			struct field field = slot->columns[i].field;
			struct cell_text cell;
			char text[sizeof(slot->columns->title) + sizeof(cell.buf) + 8];

			/* "Other" is what the rest leave, and would crowd them out. */
			if (!(row->tally.bucket[field.index][field.bucket] > 0) ||
			    (field.index != GROUP_OP &&
			     field.bucket + 1 == group_descs[field.index].count))
				continue;
			snprintf(text, sizeof(text), " %s %s", slot->columns[i].title.escaped,
				 text_chars(table_cell(grid->table, row, field, &cell)));
			if (pen.x + 1 + (int)strlen(text) > COLS &&
			    pen.y + 1 < y + GRID_LEGEND_LINES)
				pen = pen_start(pen.y + 1, 0, A_NORMAL);
			pen_letter(&pen, field.index, field.bucket);
			pen_format(&pen, A_NORMAL, "%s", text);
			pen.x += 2;
		}
	}
}
