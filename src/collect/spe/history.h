/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A number for each key that changes with time, such as the thread that each CPU runs. */
#pragma once

#include "util/hashset.h"

/* All zero is empty. */
struct history {
	struct hashset keys;
	size_t changes;
};

/* Says that @key has @value from @time on. 0, -ENOMEM, or -EFBIG past 512 MiB. */
int history_add(struct history *history, int32_t key, uint64_t time, int32_t value);

/* The value at @time; the first one for an earlier time, and @otherwise if there is none. */
int32_t history_find(const struct history *history, int32_t key, uint64_t time, int32_t otherwise);

void history_clear(struct history *history);
