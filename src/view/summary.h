/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stands above a table: where its samples came from, and how far to trust them. */
#pragma once

#include "util/parse.h"
#include "view/row.h"

/* RFC 3339 in UTC; empty if the profile's end is not known. Returns @buf. */
char *summary_time(const struct profile *profile, char buf[TIME_TEXT_SIZE]);

/* One line, without its newline. @keys are the view's. */
void summary_write(FILE *out, const struct profile *profile, const struct dump *dump,
		   unsigned int keys);

/* The share of the cost, from 0 to 1, whose level is not `other`. */
double summary_level_share(const struct dump *dump);
