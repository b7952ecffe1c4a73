/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Inside the browser: what keys.c changes and browser.c shows. */
#pragma once

#include "tui/browser.h"
#include "tui/pane.h"

#define MAX_FILTER 128
#define MAX_MESSAGE 512

struct browser {
	struct browser_options options;
	struct profile *held; /* the intervals of a pause */
	double held_decay;    /* what the shown profile owes for them */
	size_t event;
	bool event_chosen; /* by the user */

	struct field order;
	bool ordered; /* by .order, rather than as the command line says */
	unsigned int hidden_groups;
	char filter[MAX_FILTER];
	struct folds folds;
	enum grid_style style;
	uint64_t annotated_row;
	bool annotating, helping, typing, paused, done;
	char message[MAX_MESSAGE];

	/* Made from the above by browser_rebuild(). */
	struct table *table, *sheet;
	struct annotation *annotation;
	struct pane rows, code, help;
};

/* The pane that is on the screen. */
struct pane *browser_pane(struct browser *browser);

/* Due after any change to the profile, or to what is shown of it. */
int browser_rebuild(struct browser *browser);

/* Adds the intervals of a pause to what is shown. */
int browser_catch_up(struct browser *browser);

/* Lists the keys. */
int keys_describe(struct pane *pane);
