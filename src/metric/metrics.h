/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Derived columns: expressions over a row's numbers. */
#pragma once

#include <stdio.h>

#include "metric/catalog.h"
#include "metric/variable.h"

struct metrics;

struct metric_options {
	char *const *asked; /* each NAME or NAME=EXPR */
	size_t asked_count;
	char *const *files;
	size_t file_count;
};

struct metric_value {
	double value; /* with ScaleUnit applied; NaN if undefined */
	bool crossed; /* its threshold */
};

/* Loads the built-in metrics and the files, and makes a column of each that was asked for. */
int metrics_new(const struct metric_options *options, struct metrics **out, struct error *err);
void metrics_free(struct metrics *metrics);

/* The column of a metric named in -F or -s, added if new; -ENOENT, with @err alone, if unknown. */
int metrics_select(struct metrics *metrics, const char *name, struct error *err);

/* Offers the name of every metric. */
void metrics_suggest(const struct metrics *metrics, struct suggestion *suggestion);

size_t metrics_count(const struct metrics *metrics);
const struct metric_column *metrics_column(const struct metrics *metrics, size_t index);

/* Fills metrics_count() values. */
void metrics_evaluate(struct metrics *metrics, const struct metric_row *row,
		      struct metric_value *values);

const struct catalog *metrics_catalog(const struct metrics *metrics);
