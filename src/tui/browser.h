/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The screens of top. The terminal must have been taken. */
#pragma once

#include "tui/pane.h"
#include "tui/selection.h"

#define MAX_FILTER 128
#define MAX_MESSAGE 512

struct browser_options {
	const struct view *view;
	const struct view *listing_view; /* the columns beside instructions */
	struct profile *profile;	 /* what is shown; the browser folds intervals into it */
	double decay;
	bool live;
	/*
	 * Gives the row's costliest function, or NULL, and the number of its others. The listing
	 * lasts until the next call. 0 or -ENOMEM.
	 */
	int (*annotate)(void *ctx, const struct row *row, const struct listing **listing,
			size_t *omitted);
	void (*limit)(void *ctx, struct profile *profile); /* may shrink it, to save memory */
	void *ctx;
};

/* What the user is typing on the last line. */
enum prompt { PROMPT_NONE, PROMPT_FILTER, PROMPT_KEYS, PROMPT_WHERE };

/* The keys change it, and the browser shows it. */
struct browser {
	struct browser_options options;
	struct profile *held; /* the intervals of a pause */
	double held_decay;    /* what the shown profile owes for them */
	size_t next_review;   /* see spare_keys_review() */
	size_t event;
	bool event_chosen; /* by the user */

	struct selection selection;
	struct field order;
	bool ordered; /* by .order, rather than as the command line says */
	unsigned int hidden_groups;
	char filter[MAX_FILTER];
	struct folds folds;
	enum grid_style style;
	uint64_t annotated_row;
	bool annotating, helping, paused, done;
	enum prompt prompt;
	char typed[MAX_FILTER];
	char message[MAX_MESSAGE];

	/* Made from the above by browser_rebuild(). */
	struct table *table, *numbers;
	const struct listing *listing;
	size_t omitted; /* functions of the row besides that one */
	struct pane rows, code, help;
};

/* What can fail returns 0 or -ENOMEM. */
int browser_new(const struct browser_options *options, struct browser **out);
void browser_free(struct browser *browser);

/* While paused, intervals fade and add up out of sight. @interval may lose spare keys. */
int browser_add_interval(struct browser *browser, struct profile *interval);

/* The pane that is on the screen. */
struct pane *browser_pane(struct browser *browser);

/* Due after any change to the profile, or to what is shown of it. */
int browser_rebuild(struct browser *browser);

/* Adds the intervals of a pause to what is shown. */
int browser_catch_up(struct browser *browser);

/* Shows @text until the next key. */
void browser_notify(struct browser *browser, const char *text);

int browser_draw(struct browser *browser);
