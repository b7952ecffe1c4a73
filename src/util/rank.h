/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sorting by a small number, several times as fast as qsort(). */
#pragma once

#include "util/base.h"

struct ranked {
	uint32_t rank;
	uint32_t index; /* the caller's */
};

/* Ascending and stable. @spare has room for @count items too. */
void rank_sort(struct ranked *items, struct ranked *spare, size_t count);
