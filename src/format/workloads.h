/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The workloads under a table or a diff. In text, each of their lines is a comment. */
#pragma once

#include "view/comparison.h"

/* All write nothing if there are no workloads, and return 0 or -ENOMEM. */
int workloads_write_text(FILE *out, const struct table *table);
int workloads_write_diff_text(FILE *out, const struct comparison *comparison);

/* Writes a comma and the field `workloads`. */
int workloads_write_diff_json(FILE *out, const struct comparison *comparison);
