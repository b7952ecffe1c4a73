/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which samples top shows, and by which keys: what the user has changed since the command line. */
#pragma once

#include "view/table.h"

#define MAX_ZOOMS 16

/* Set .original, and zero the rest. */
struct selection {
	const struct view *original;
	struct view *regrouped;	       /* or NULL */
	size_t grouping;	       /* the place in the cycle of selection_cycle() */
	struct where zooms[MAX_ZOOMS]; /* of one condition each; a sample must meet them all */
	size_t zoom_count;
};

static inline const struct view *selection_view(const struct selection *selection)
{
	return selection->regrouped ?: selection->original;
}

/*
 * @available is the KEY_BIT()s that the samples have. The errors are sentences for the screen.
 * A table of the view that these three replace must not be used again.
 */
int selection_regroup(struct selection *selection, const char *keys, unsigned int available,
		      struct error *err);
int selection_cycle(struct selection *selection, unsigned int available, struct error *err);
int selection_toggle_nesting(struct selection *selection, struct error *err);

/* Keeps only the samples that meet @condition, which is written as for --where. */
int selection_narrow(struct selection *selection, const char *condition, unsigned int available,
		     struct error *err);

/*
 * Keeps only the samples with the value of @key that costs most in @row. Outside containers,
 * KEY_CONTAINER stands for the cgroup.
 */
int selection_zoom(struct selection *selection, const struct row *row, enum key key,
		   unsigned int available, struct error *err);

/* The KEY_BIT()s that it and the command line depend on. */
unsigned int selection_keys(const struct selection *selection);

/* Removes the newest condition. */
void selection_widen(struct selection *selection);
void selection_release(struct selection *selection);
