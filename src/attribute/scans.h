/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Has the opener read /proc/PID/maps, as far as the CPU budget for names allows. */
#pragma once

#include "attribute/locator_state.h"

/* Queues a scan of the process, if it wants one and that can be afforded. */
void scans_start(struct locator *locator, struct process *process);

/* How many lines the scan may read, now that it is about to be sent. */
uint32_t scans_line_limit(struct locator *locator, const struct job *job);

/* Takes in the maps at @fd, and closes that. Returns their process, or NULL if it is gone. */
struct process *scans_finish(struct locator *locator, const struct job *job,
			     const struct request *reply, int fd);
