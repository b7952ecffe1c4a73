/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Named samples that wait for their instruction to be probed. All zero is empty. */
#pragma once

#include "model/sample.h"
#include "util/buffer.h"

struct deferred_samples {
	struct buffer records;
};

/* Copies the sample with those of its keys that are in @keys. False if there is no room. */
bool deferred_add(struct deferred_samples *deferred, const struct sample *sample,
		  unsigned int keys);

/* Offers each sample to @take, and keeps those for which that returns false. */
void deferred_filter(struct deferred_samples *deferred,
		     bool (*take)(void *ctx, struct sample *sample), void *ctx);
