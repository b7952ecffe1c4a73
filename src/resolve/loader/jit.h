/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names for code that a process compiled itself, from its /tmp/perf-PID.map. */
#pragma once

#include "track/tracker.h"

struct jit_loader {
	struct tracker *tracker;
	struct objects *objects;
	size_t max_memory; /* for one process */
	size_t loaded;	   /* maps */
};

/* For a process that has just mapped such code: finds its map while the process still runs. */
void jit_notice(struct jit_loader *loader, struct process *process);

/* The loaded object, whose addresses are the process's own, or NULL if there is no map. */
struct object *jit_object(struct jit_loader *loader, struct process *process);
