/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Puts sideband records in time order and hands them over ahead of the samples that need them.
 * Samples do not come in time order: equal ones are summed, since naming one costs far more.
 */
#pragma once

#include "collect/sink.h"

/* The size of a compressed file is no bound. */
#define MAX_QUEUED_BYTES (512U << 20)

struct timeline;

int timeline_new(struct timeline **out);
void timeline_free(struct timeline *timeline);

/* Sums no samples from now on, so that each keeps its time. */
void timeline_keep_apart(struct timeline *timeline);

/* Keeps a copy of @record for later. 0, -ENOBUFS past MAX_QUEUED_BYTES, or -ENOMEM. */
int timeline_queue(struct timeline *timeline, const struct sideband *record);

/* Says that the queue has all that precedes the samples up to the next timeline_end_round(). */
void timeline_begin_round(struct timeline *timeline, const struct sink *sink);

/* sample->cgroup must stay valid until timeline_finish(). */
void timeline_sample(struct timeline *timeline, const struct sample *sample);

/* @newest is the time of the round's newest sideband record; @held, of the oldest sample to come.
 */
void timeline_end_round(struct timeline *timeline, uint64_t newest, uint64_t held);

void timeline_finish(struct timeline *timeline);

/* How many records were queued only after later samples had gone. */
uint64_t timeline_late(const struct timeline *timeline);
