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
};
