/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the very file that a live process mapped, even once the process or the name is gone. */
#pragma once

#include "track/tracker.h"

/* The number under which /proc still shows the process, or 0. */
int32_t finder_task(const struct tracker *tracker, const struct process *process);

/* Notes the root that the process has now, if it still runs. */
void finder_update_root(struct tracker *tracker, struct process *process);

/*
 * Takes hold of a file that was mapped at @time, before it can vanish. -ESTALE if it had been
 * rewritten by then, so that mapping->file describes its earlier contents.
 */
int finder_hold(struct tracker *tracker, const struct process *process,
		const struct mapping *mapping, uint64_t time);

/* A descriptor to read the file from, or -errno. */
int finder_open(struct tracker *tracker, const struct process *process,
		const struct mapping *mapping);
