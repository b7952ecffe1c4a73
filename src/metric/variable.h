/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names that stand for a row's own numbers, such as cost, total.samples and cache.l1. */
#pragma once

#include "model/sample.h"
#include "model/tally.h"

#define MAX_VARIABLE_NAME 48

struct metric_row {
	const struct tally *row, *total;
	const struct event *event;
	double seconds; /* 0 if unknown */
};

/*
 * Whether no metric may be defined with this name. Names that came after the first release are not
 * reserved: users may have metrics that bear them, and such a metric keeps its name.
 */
bool name_is_reserved(const char *name);

/* The number of the variable with this name, in any letter case, or -ENOENT. */
int variable_find(const char *name);

/* NaN if the source does not measure it. */
double variable_value(int variable, const struct metric_row *row);

/* Copies the name of the variable most like @typed. True if @typed merely lacks its group. */
bool variable_nearest(const char *typed, char name[MAX_VARIABLE_NAME]);
