/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Adds dumps to a profile that asks for more than their rows: --where, the key `time`, or totals
 * by owner. What --top cut is put back wherever the dump's head or its workloads say whose it is.
 */
#pragma once

#include "log/dump.h"

/* All zero has read nothing. */
struct log_query {
	struct placed_dump *placed;
	size_t count, capacity;
	double cost, unfiltered; /* of the dumps; of what --where could not be tested on */
};

/* The KEY_BIT()s that @dump can give a profile of @shape. */
unsigned int log_query_keys(const struct logged_dump *dump, struct hist_shape shape);

/* False if --where rules out the dump's host. */
bool log_query_wants(const struct logged_dump *dump, struct hist_shape shape);

/* As logged_dump_add(). */
int log_query_add(struct log_query *query, const struct logged_dump *dump, struct profile *profile);

/* After the last dump. Warns of what the filter could not judge. 0 or -ENOMEM. */
int log_query_finish(const struct log_query *query, struct profile *profile);
void log_query_release(struct log_query *query);
