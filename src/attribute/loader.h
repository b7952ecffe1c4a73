/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Has the opener find files and maps, and takes its replies. No call waits. */
#pragma once

#include "attribute/locator_state.h"

/* For struct jobs_options, with the locator as their context. */
bool loader_prepare(void *ctx, struct job *job, int fds[CHANNEL_MAX_FDS]);
void loader_finish(void *ctx, struct job *job, const struct request *reply, int fd);

/* Takes hold of the file of an executable mapping, before it can vanish. */
void loader_hold(struct locator *locator, const struct process *process,
		 const struct mapping *mapping);

/* The object of a file that is, or was once, mapped as @mapping; else NULL. Both may be NULL. */
struct object *loader_file(struct locator *locator, struct file *file,
			   const struct process *process, const struct mapping *mapping);

/* What may name the code that a process has compiled or inherited, in the order of trust. */
enum jit_source {
	JIT_OWN_MAP,
	JIT_DUMP,
	JIT_FOREBEAR_MAP,
	JIT_SOURCES = JIT_FOREBEAR_MAP + MAX_FOREBEARS
};

/* The object of that source, or NULL. Without @sampled, it is only opened in time. */
struct object *loader_perf_map(struct locator *locator, struct process *process,
			       enum jit_source source, bool sampled);
