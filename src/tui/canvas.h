/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of text and stacked bars on the ncurses screen, cut at both of its edges. */
#pragma once

#include <curses.h>

#include "model/tally.h"
#include "view/field.h"

/* Writes one line from left to right. */
struct pen {
	int y;
	int x;	     /* starts below 0 when the line is scrolled */
	attr_t base; /* added to all that is written */
};

/* Without @color, and on a terminal that has none, letters and emphasis say the same. */
void canvas_init(bool color);

attr_t heat_style(enum heat heat);
attr_t source_style(void);

/* Clears line @y to @base, and starts it @scroll columns left of the screen. */
struct pen pen_start(int y, int scroll, attr_t base);

void pen_text(struct pen *pen, const struct text *text, attr_t style);
void pen_format(struct pen *pen, attr_t style, const char *format, ...) PRINTF(3, 4);

/* Takes exactly @width columns. Text that is cut ends in a tilde. */
void pen_cell(struct pen *pen, const struct text *text, int width, bool left, attr_t style);

/* One letter for each 1/@width of the tally's cost. */
void pen_bar(struct pen *pen, const struct tally *tally, enum group group, int width);

/* The letter that stands for a bucket in bars. */
void pen_letter(struct pen *pen, enum group group, unsigned int bucket);
