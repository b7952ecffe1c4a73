// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/pane.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tui/label.h"
#include "util/array.h"
#include "view/columns.h"
#include "view/stacks.h"

#define MAX_ITEM_TEXT MAX_LISTING_LINE
#define LEVEL_INDENT 2
#define TEXT_ROOM 40 /* what the numbers must leave for the items' text */
#define LABEL_ROOM (COLS * 3 / 5)
#define MAX_CHAINS 3
#define CHAIN_INDENT 9

int folds_toggle(struct folds *folds, uint64_t id)
{
	if (!hashset_find(&folds->exceptions, id, NULL, NULL))
		return hashset_add(&folds->exceptions, id, folds);
	hashset_remove(&folds->exceptions, id, folds);
	return 0;
}

void folds_set_all(struct folds *folds, bool folded)
{
	hashset_clear(&folds->exceptions, NULL);
	folds->all = folded;
}

static bool is_folded(const struct folds *folds, const struct row *row)
{
	return folds->all != !!hashset_find(&folds->exceptions, row->id, NULL, NULL);
}

void pane_clear(struct pane *pane)
{
	while (pane->count)
		text_free(pane->items[--pane->count].text);
	pane->table = NULL;
	pane->title[0] = '\0';
	pane->text_width = 0;
}

void pane_release(struct pane *pane)
{
	pane_clear(pane);
	free(pane->items);
	*pane = (struct pane){ 0 };
}

int pane_add(struct pane *pane, struct item item, const char *line)
{
	char buf[MAX_ITEM_TEXT];
	const struct text *text = text_escape(line, TEXT_MESSAGE, buf, sizeof(buf));

	if (array_reserve(&pane->items, &pane->capacity, pane->count + 1, sizeof(item)) ||
	    (*line && !(item.text = text_dup(text))))
		return -ENOMEM;
	pane->text_width = MAX(pane->text_width, (int)display_width(text));
	if (pane->follows && item.id == pane->cursor_id)
		pane->cursor = pane->count;
	pane->items[pane->count++] = item;
	return 0;
}

static int add_chain(void *ctx, const struct row *row, const struct text *line)
{
	struct pane *pane = ctx;
	char text[MAX_ITEM_TEXT];

	snprintf(text, sizeof(text), "%*s%s", CHAIN_INDENT, "", text_chars(line));
	return pane_add(pane,
			(struct item){ .id = pane->items[pane->count - 1].id + 1, .aside = true },
			text);
}

static int add_row(struct pane *pane, const struct row *row, bool folded)
{
	const struct table *table = pane->table;
	bool has_callers = table->view->stacks && !row->child_count && !row->is_rest;
	bool labelled = table->view->hierarchy && !row->is_rest;
	char text[MAX_ITEM_TEXT] = "";
	struct cell_text cell;
	int ret;

	if (table->view->hierarchy)
		snprintf(text, sizeof(text), "%*s%c %s", LEVEL_INDENT * (row->depth - 1), "",
			 row->child_count || has_callers ? "-+"[folded] : ' ',
			 row->is_rest ? text_chars(table_rest_label(table, row, &cell)) : "");
	if (labelled)
		pane->text_width =
			MAX(pane->text_width, (int)strlen(text) + label_width(table, row));
	ret = pane_add(pane, (struct item){ row, row->id, .labelled = labelled }, text);
	return !ret && has_callers && !folded ?
		       for_each_chain(pane->table, row, MAX_CHAINS, 0, add_chain, pane) :
		       ret;
}

int pane_show_table(struct pane *pane, const struct table *table, const struct folds *folds)
{
	int ret = 0;

	pane_clear(pane);
	pane->table = table;
	levels_title(table, pane->title, sizeof(pane->title));
	for (const struct row *row = row_next(&table->root); row && !ret;) {
		bool folded = is_folded(folds, row);

		ret = add_row(pane, row, folded);
		row = folded ? row_after(row) : row_next(row);
	}
	return ret;
}

int pane_show_listing(struct pane *pane, const struct listing *listing, const struct table *numbers)
{
	int ret = 0;

	pane_clear(pane);
	pane->table = numbers;
	strcpy(pane->title, LISTING_TITLE);
	for (size_t i = 0; !ret && i < listing->count; i++) {
		const struct listing_line *line = &listing->lines[i];
		struct item item = { line->tally ? &numbers->root.children[i] : NULL,
				     line->address * 4 + line->kind,
				     .aside = line->kind != LINE_INSTRUCTION };
		char text[MAX_ITEM_TEXT];

		ret = pane_add(pane, item,
			       text_chars(listing_format_line(listing, line, text, sizeof(text))));
	}
	return ret;
}

void pane_move(struct pane *pane, long lines)
{
	if (!pane->count)
		return;
	pane->cursor = MAX(0, MIN((long)pane->cursor + lines, (long)pane->count - 1));
	pane->cursor_id = pane->items[pane->cursor].id;
	/* At the top it stays at the top, whichever row comes to be there. */
	pane->follows = pane->cursor;
}

const struct item *pane_selected(const struct pane *pane)
{
	return pane->count ? &pane->items[MIN(pane->cursor, pane->count - 1)] : NULL;
}

static void keep_cursor_in_view(struct pane *pane, size_t height)
{
	pane->cursor = MIN(pane->cursor, MAX(pane->count, 1) - 1);
	/* After a jump, what lies on both sides matters. */
	if (pane->cursor + 1 < pane->first || pane->cursor > pane->first + height)
		pane->first = pane->cursor - MIN(pane->cursor, height / 2);
	pane->first = MIN(pane->first, pane->cursor);
	if (pane->cursor >= pane->first + height)
		pane->first = pane->cursor + 1 - height;
	pane->first = MIN(pane->first, pane->count - MIN(pane->count, height));
}

static void draw_item(const struct pane *pane, const struct grid *grid, size_t index, int y)
{
	const struct item *item = &pane->items[index];
	struct pen pen = pen_start(y, pane->scroll, index == pane->cursor ? A_REVERSE : A_NORMAL);

	if (item->row)
		grid_draw_row(grid, &pen, item->row);
	/* Callers take the whole line; all other text stands under the title. */
	if (pane->title[0] && !(item->aside && pane->table->view->stacks))
		pen.x = grid->width - pane->scroll;
	if (item->text)
		pen_text(&pen, item->text, item->aside ? source_style() : A_NORMAL);
	if (item->labelled)
		label_draw(&pen, pane->table, item->row, pane->scroll ? INT_MAX : COLS - pen.x);
}

static void fit(struct pane *pane, struct grid *grid, enum grid_style style,
		const struct field *order)
{
	int room = pane->table && pane->table->view->hierarchy ? LABEL_ROOM : TEXT_ROOM;
	int tail = pane->title[0] ? MIN(MAX(pane->text_width, 1), room) : 0, width;

	*grid = (struct grid){ 0 };
	if (pane->table)
		grid_fit(grid, pane->table, style, tail, pane->scroll > 0, order);
	width = tail ? grid->width + pane->text_width : MAX(grid->width, pane->text_width);
	pane->scroll = MAX(0, MIN(pane->scroll, width - COLS));
}

void pane_draw(struct pane *pane, int top, int bottom, enum grid_style style,
	       const struct field *order)
{
	const struct item *selected;
	struct grid grid;
	bool legend;

	fit(pane, &grid, style, order);
	legend = grid.bars && bottom - top > GRID_HEADER_LINES + GRID_LEGEND_LINES + 2;
	if (legend)
		bottom -= GRID_LEGEND_LINES;
	if (pane->table && pane->count && bottom - top > GRID_HEADER_LINES) {
		struct pen pen = grid_draw_header(&grid, top, pane->scroll, order);

		pen_format(&pen, A_NORMAL, "%s", pane->title);
		top += GRID_HEADER_LINES;
	}
	keep_cursor_in_view(pane, MAX(bottom - top, 1));
	for (size_t i = pane->first; i < pane->count && top < bottom; i++)
		draw_item(pane, &grid, i, top++);
	selected = pane_selected(pane);
	if (legend)
		grid_draw_legend(&grid, bottom,
				 selected && selected->row ? selected->row : &pane->table->root);
	pane->bars = grid.bars;
	pane->left_out = grid.left_out;
}
