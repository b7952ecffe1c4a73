/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads perf.data files and memlens logs, whichever each turns out to be. */
#pragma once

#include "agent/pipeline.h"
#include "cli/options.h"

/*
 * Adds the files and folders ("-" is standard input) to the pipeline's profile, within --since and
 * --until. What is given twice counts once.
 */
int load_files(const struct options *options, char *const *paths, size_t count,
	       struct pipeline *pipeline, struct error *err);

struct loaded {
	struct view *view;
	struct profile *profile;
	struct pipeline *pipeline;
};

/*
 * The same, but makes the view, profile and pipeline too. Without -s, logs that lack the default
 * keys are shown by those that they have. Release @loaded whatever the result.
 */
int load_view(const struct options *options, char *const *paths, size_t count,
	      struct loaded *loaded, struct error *err);
void loaded_release(struct loaded *loaded);
