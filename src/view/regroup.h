/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A view with other keys and the same values, for browsing rows that are already there. */
#pragma once

#include "view/view.h"

/* Fails unless the samples, which have the KEY_BIT()s @available, have all of @keys. */
int regroup_check(unsigned int keys, unsigned int available, struct error *err);

/*
 * @keys is written as for -s, and may name only the KEY_BIT()s in @available. The result shares
 * the metrics of @from: it must not outlive them, and is released with free().
 */
int view_regroup(const struct view *from, const char *keys, bool hierarchy, unsigned int available,
		 struct view **out, struct error *err);
