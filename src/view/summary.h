/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stands above a table: where its samples came from, and how far to trust them. */
#pragma once

#include "view/row.h"

/* One line, without its newline. @keys are the view's. */
void summary_write(FILE *out, const struct profile *profile, const struct dump *dump,
		   unsigned int keys);

/* The share of the cost, from 0 to 1, whose level is not `other`. */
double summary_level_share(const struct dump *dump);
