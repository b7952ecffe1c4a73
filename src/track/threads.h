/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of a recording's threads through time. Live samples carry their own. */
#pragma once

#include "model/sideband.h"
#include "util/hashset.h"

struct threads {
	struct hashset set;
	const struct thread *last;
};

/* Takes FORK, EXEC, COMM and EXIT. Returns the change in the number of running threads. */
int threads_update(struct threads *threads, const struct sideband *record);

/* NULL if it is not known. */
const struct text *threads_name(struct threads *threads, int32_t tid, uint64_t time);

void threads_settle(struct threads *threads, uint64_t time);
void threads_clear(struct threads *threads);
