/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Collects the samples of each request for /debug/pprof/profile, and answers it. */
#pragma once

#include "agent/live.h"
#include "export/mailbox.h"
#include "view/view.h"

struct served_profiles;

/* @labels are KEY_BIT()s. Of @like only the tags count, and whether there are stacks. */
int served_profiles_new(struct mailbox *mailbox, unsigned int labels, const struct view *like,
			struct served_profiles **out, struct error *err);
void served_profiles_free(struct served_profiles *served);

/* The KEY_BIT()s that slices must have. */
unsigned int served_profiles_keys(const struct served_profiles *served);

/*
 * Adds a slice of time to the open requests. If it is @whole (see live_slice()), also answers those
 * that are due, and opens new ones.
 */
void served_profiles_add(struct served_profiles *served, const struct profile *slice, bool whole,
			 struct live *live);
