/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The screens of top, and what each key does to them. The terminal must have been taken. */
#pragma once

#include "resolve/resolver.h"
#include "view/view.h"

struct browser;

struct browser_options {
	const struct view *view;
	const struct view *sheet_view; /* the columns beside instructions */
	struct resolver *resolver;     /* NULL if no code can be shown */
	struct profile *profile;       /* what is shown; the browser folds intervals into it */
	double decay;
	bool live;
};

/* What can fail returns 0 or -ENOMEM. */
int browser_new(const struct browser_options *options, struct browser **out);
void browser_free(struct browser *browser);

/* While paused, intervals fade and add up out of sight. */
int browser_add_interval(struct browser *browser, const struct profile *interval);

/* Acts on the keys that are waiting. */
int browser_read_keys(struct browser *browser);

/* Shows @text until the next key. */
void browser_notify(struct browser *browser, const char *text);

int browser_draw(struct browser *browser);
bool browser_is_done(const struct browser *browser);
