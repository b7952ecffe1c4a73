/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The field `workloads` of a dump, in both directions. docs/containers.md defines it. */
#pragma once

#include "log/schema.h"

#define LOG_WORKLOADS "workloads"
#define LOG_USAGE "usage"

void put_workload_keys(json_t **object, const struct workload_row *row);
void put_workload_totals(json_t **object, const struct workload_row *row, unsigned int groups);

/* Writes a comma and the field, unless there are none. 0 or -ENOMEM. */
int json_write_workloads(FILE *out, const struct workloads *workloads, unsigned int groups);

/* @list may be NULL. Returns NULL, or what is wrong with it. */
const char *logged_workloads_check(struct json_node *list);

/* Adds a list that has passed the check, from a dump of @seconds. 0 or -ENOMEM. */
int logged_workloads_add(struct json_node *list, double seconds, struct workloads *workloads);
