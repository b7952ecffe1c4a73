/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers what --format html shows beyond a profile. */
#pragma once

#include "cli/load.h"

/* Writes a whole page, as show() does a table. */
int page_show(const struct options *options, const struct loaded *loaded, struct error *err);

/* Writes a page with both @sides, and their comparison by @view. 0 or -errno. */
int page_write_diff(FILE *out, const struct view *view, const struct loaded sides[SIDE_COUNT]);
