/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A table's columns fitted to the screen: buckets as numbers if there is room, else as bars. */
#pragma once

#include "tui/canvas.h"
#include "view/table.h"

#define GRID_HEADER_LINES 2
#define GRID_LEGEND_LINES 2

enum grid_style { GRID_AUTO, GRID_NUMBERS, GRID_BARS };

/* One column, or all the buckets of a group. */
struct slot {
	const struct column *columns;
	size_t count;
	int width;
};

struct grid {
	const struct table *table;
	struct slot slots[MAX_FIELDS];
	size_t count, left_out;
	bool bars, whole;
	int width; /* of all slots, with their gaps */
};

/*
 * Leaves @tail columns for what the caller draws after the slots, which in a hierarchy is the keys.
 * With @whole, no text is cut and no column left out. @order may be NULL.
 */
void grid_fit(struct grid *grid, const struct table *table, enum grid_style style, int tail,
	      bool whole, const struct field *order);

/* Draws both header lines, and leaves the pen after the slots of the second. */
struct pen grid_draw_header(const struct grid *grid, int y, int scroll, const struct field *order);

/* A rest's label takes the place of its keys. */
void grid_draw_row(const struct grid *grid, struct pen *pen, const struct row *row);

/* The letters of the bars, with the numbers of @row. */
void grid_draw_legend(const struct grid *grid, int y, const struct row *row);
