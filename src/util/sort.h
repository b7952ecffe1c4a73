/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sorting by a number: several times as fast as qsort(), which also takes a copy of the array. */
#pragma once

#include "util/base.h"

/* Any struct that is laid out like this one can be sorted as one. */
struct __attribute__((may_alias)) sort_pair {
	uint64_t key, value;
};

/* By key, then by value. In place, and in linear time whatever the input. */
void sort_pairs(struct sort_pair *items, uint32_t count);

/* For qsort() of plain uint64_t. */
int compare_numbers(const void *a, const void *b);
