/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names that stand for a row's own numbers, such as cost, total.samples and cache.l1. */
#pragma once

#include "metric/metrics.h"

#define MAX_VARIABLE_NAME 48

/* The number of the variable with this name, in any letter case, or -ENOENT. */
int variable_find(const char *name);

/* NaN if the source does not measure it. */
double variable_value(int variable, const struct metric_row *row);

/* Copies the name of the variable most like @typed. True if @typed merely lacks its group. */
bool variable_nearest(const char *typed, char name[MAX_VARIABLE_NAME]);
