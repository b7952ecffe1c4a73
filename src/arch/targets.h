/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds where a function can be entered other than from the instruction before. */
#pragma once

#include "arch/walk.h"

/* Larger functions are not searched, and so give no data addresses. */
#define MAX_SEARCHED_BYTES (1U << 20)

/*
 * Sets a bit in @targets, which has one for each byte of the function, wherever a branch may land.
 * It errs towards too many. -ENODATA if some cannot be found, so that any byte could be one.
 */
int targets_find(struct code_reader *reader, uint64_t start, uint64_t end, uint8_t *targets);

/* Likewise, but only where its own computed jumps may land. */
int targets_find_computed(struct code_reader *reader, uint64_t start, uint64_t end,
			  uint8_t *targets);
