/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes tables as the log has them, and the parts of that which other commands repeat. */
#pragma once

#include "log/schema.h"
#include "view/table.h"

int json_write(FILE *out, const struct view *view, const struct profile *profile);

/* Null if the profile's end is not known. */
json_t *json_time(const struct profile *profile);

void put_keys(json_t **object, const struct view *view, const struct row *row);

/* Sets "metrics" if @row has any, and "crossed" if a threshold is. */
void put_metrics(json_t **object, const struct view *view, const struct row *row);
