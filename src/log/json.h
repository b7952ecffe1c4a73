/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The part of the JSON format that other commands repeat. */
#pragma once

#include <jansson.h>

#include "view/table.h"

#define JSON_FORMAT_VERSION 1
#define JSON_DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

static inline json_t *json_text(const struct text *text)
{
	return json_string_nocheck(text_chars(text));
}

/* Sets "keys". 0 or -ENOMEM. */
int json_put_keys(json_t *object, const struct table *table, const struct row *row);

/* Sets samples, period, cost, and the groups in the GROUP_BIT()s @measured. 0 or -ENOMEM. */
int json_put_tally(json_t *object, const struct tally *tally, unsigned int measured);

/* Sets "metrics", and "crossed" if a threshold is. 0 or -ENOMEM. */
int json_put_metrics(json_t *object, const struct table *table, const struct row *row);
