/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Presents a log's object to a resolver, as a process that has mapped it at its own addresses. */
#pragma once

#include "agent/options.h"
#include "attribute/resolver.h"

/* All zero has no resolver yet. */
struct log_objects {
	struct resolver *resolver;
	struct hashset mapped; /* the PID that stands for each file */
};

/* Makes a resolver that gives @deliver the values of @keys. */
int log_objects_open(struct log_objects *objects, const struct agent_options *options,
		     unsigned int keys, void (*deliver)(void *ctx, struct sample *sample),
		     void *ctx, struct error *err);
void log_objects_release(struct log_objects *objects);

/* Has one sample at @address delivered before it returns, unless @build_id is none. */
void log_objects_sample(struct log_objects *objects, const char *build_id, const char *path,
			uint64_t address);
