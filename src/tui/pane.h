/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What fills the middle of the screen: lines to scroll through, each with or without numbers. */
#pragma once

#include "model/listing.h"
#include "tui/grid.h"
#include "util/hashset.h"
#include "view/table.h"

struct item {
	const struct row *row;	 /* NULL if it has no numbers */
	uint64_t id;		 /* keeps the cursor on it while the order changes */
	const struct text *text; /* what follows the numbers, or NULL */
	bool aside;		 /* source or callers */
	bool labelled;		 /* the row's label follows the text */
};

/* All zero is an empty pane. */
struct pane {
	const struct table *table; /* NULL if no item has numbers */
	struct item *items;
	size_t count, capacity;
	char title[256]; /* above the items' text */
	int text_width;
	size_t cursor, first;
	int scroll;
	uint64_t cursor_id;
	bool follows; /* the user has put the cursor on cursor_id */
	/* As it was last drawn. */
	bool bars;
	size_t left_out; /* columns */
};

/* Which rows hide what is below them. All zero hides nothing. */
struct folds {
	bool all;
	struct hashset exceptions; /* of row ids */
};

int folds_toggle(struct folds *folds, uint64_t id);
void folds_set_all(struct folds *folds, bool folded);

/* These replace the items and keep the place. They return 0 or -ENOMEM. */
int pane_show_table(struct pane *pane, const struct table *table, const struct folds *folds);
int pane_show_listing(struct pane *pane, const struct listing *listing,
		      const struct table *numbers);

/* Forgets the items, but not the place. */
void pane_clear(struct pane *pane);
int pane_add(struct pane *pane, struct item item, const char *line);
void pane_release(struct pane *pane);

void pane_move(struct pane *pane, long lines);
const struct item *pane_selected(const struct pane *pane); /* NULL if it is empty */

/* Draws on lines @top to @bottom, which is not included. */
void pane_draw(struct pane *pane, int top, int bottom, enum grid_style style,
	       const struct field *order);
