/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of a row, shortened to the room that the numbers leave. */
#pragma once

#include "tui/canvas.h"
#include "view/table.h"

/* As pen_cell(), but a C++ or Rust name keeps its last part. */
void label_draw_name(struct pen *pen, const struct text *name, int width, attr_t style);

/*
 * In a hierarchy, a row's label is the keys of its level. The verdict on a cache line is a part of
 * that line's label, and not a column, since it would be the same in all the rows below.
 */
bool label_holds(const struct table *table, struct field field);
int label_width(const struct table *table, const struct row *row);
void label_draw(struct pen *pen, const struct table *table, const struct row *row, int room);
