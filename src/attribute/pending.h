/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Samples that wait for their names, each with a copy of what it points to. All zero is empty. */
#pragma once

#include "model/sample.h"
#include "util/buffer.h"

struct pending {
	struct buffer records;
	uint64_t oldest, newest; /* of their times */
};

/* 0 or -ENOMEM. */
int pending_add(struct pending *pending, const struct sample *sample, enum ip_rule rule);

/* Offers each sample to @take, and keeps those for which that returns false. */
void pending_filter(struct pending *pending,
		    bool (*take)(void *ctx, const struct sample *sample, enum ip_rule rule),
		    void *ctx);
