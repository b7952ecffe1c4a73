/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The writers behind `diff --format`. Each takes one event, and returns 0 or -ENOMEM. */
#pragma once

#include "view/comparison.h"

int diff_write_text(FILE *out, const struct comparison *comparison);
int diff_write_json(FILE *out, const struct comparison *comparison);

/* All events share one header, which goes before the first. */
int diff_write_csv_header(FILE *out, const struct comparison *comparison);
int diff_write_csv(FILE *out, const struct comparison *comparison);
