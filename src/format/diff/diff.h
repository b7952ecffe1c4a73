/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How one profile differs from another, event by event. */
#pragma once

#include "view/comparison.h"

/* Refuses, as wrong usage, what a view can ask for and a diff cannot show. */
int diff_check_view(const struct view *view, struct error *err);

/* Both profiles have the view's keys, and seconds for each event with samples. 0 or -errno. */
int diff_write(FILE *out, const struct view *view,
	       const struct profile *const profiles[SIDE_COUNT]);

/* The dump that holds samples of @event, or NULL. */
const struct dump *diff_find_event(const struct profile *profile, const struct event *event);
