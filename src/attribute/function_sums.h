/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Most views of a recording tell nothing apart within a function. Once a sample has been named,
 * later ones in that function are only added up, whichever process they come from. Each sum is
 * then named as that first sample was. A view that shows no function has a sum for each block of
 * code.
 */
#pragma once

#include "attribute/locator_state.h"

struct function_sums;

/* NULL if @keys tell a function's samples apart, or without memory. */
struct function_sums *function_sums_new(unsigned int keys);
void function_sums_free(struct function_sums *sums);

/* Starts a sum for the samples that are like this one, which has just been named. */
void function_sums_learn(struct function_sums *sums, struct locator *locator,
			 const struct sample *sample);

/* These two serve the sink's place() and add_at(). @sums may be NULL for the first. */
uint64_t function_sums_place(struct function_sums *sums, struct tracker *tracker,
			     const struct sample *sample, uint64_t changed);
bool function_sums_add(struct function_sums *sums, uint64_t place, uint64_t samples,
		       uint64_t period, uint64_t cost);

/* Call it before each sideband record. True if that might change the names of a sum. */
bool function_sums_outdated(struct function_sums *sums, uint64_t time);

/* Hands each sum to @take and forgets them all. It must precede any loss of history. */
void function_sums_flush(struct function_sums *sums,
			 void (*take)(void *ctx, const struct sample *sample), void *ctx);
