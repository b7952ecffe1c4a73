/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source, live or recorded, hands to the next stage. Pointers last for one call. */
#pragma once

#include "model/counter.h"
#include "model/sample.h"
#include "model/sideband.h"

struct sink {
	void *ctx;
	/* Declares an event and returns its number, or -errno. Equal events share a number. */
	int (*event)(void *ctx, const struct event *event);
	void (*sideband)(void *ctx, const struct sideband *record);
	void (*sample)(void *ctx, const struct sample *sample);
	void (*count)(void *ctx, unsigned int event, enum counter counter, uint64_t amount);
	/* No later sample is older than @time, so history before it can go. */
	void (*settle)(void *ctx, uint64_t time);
	/*
	 * A short cut for a recording's samples; both may be NULL. The first gives a hash of
	 * the sample's keys, or 0. No record since @changed was about its process. The second takes
	 * the sample if it knows that hash. Some time should pass between them, for memory to be
	 * fetched, but no settle().
	 */
	uint64_t (*place)(void *ctx, const struct sample *sample, uint64_t changed);
	bool (*add_at)(void *ctx, uint64_t place, uint64_t samples, uint64_t period, uint64_t cost);
};
