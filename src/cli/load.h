/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads perf.data files and memlens logs, whichever each turns out to be. */
#pragma once

#include "agent/pipeline.h"
#include "cli/options.h"
#include "cli/time_range.h"

/* Without -s, the keys are the default ones, or those of a log that lacks them. */
enum key_choice {
	KEYS_FOR_TABLE,
	KEYS_FOR_DIFF, /* likewise, but never `time` */
	KEYS_AS_LOGGED /* for a diff, even if the log has the default ones */
};

/* A profile, with the view that shapes it and the pipeline that fills it. */
struct loaded {
	struct view *view;
	struct profile *profile;
	struct pipeline *pipeline;
	struct profile *totals; /* for a page of logs: see struct page_totals. Else NULL */
	/* The view is by symbol. Otherwise, without -s, logs that lack the default keys use theirs.
	 */
	bool for_listing;
	enum key_choice key_choice;
	bool keeps_logged_keys; /* also those that the view lacks, if all dumps have them */
	bool may_download;	/* from the servers in $DEBUGINFOD_URLS */
};

/* Makes all three in a zeroed @loaded. Release it whatever the result. */
int loaded_init(struct loaded *loaded, const struct options *options,
		const struct view_options *view, struct error *err);
void loaded_release(struct loaded *loaded);

/*
 * Adds the files and folders ("-" is standard input), within --since and --until. What is given
 * twice counts once.
 */
int load_files(struct loaded *loaded, const struct options *options, char *const *paths,
	       size_t count, struct error *err);

/* Likewise, within @range. */
int load_files_within(struct loaded *loaded, const struct options *options,
		      const struct time_range *range, char *const *paths, size_t count,
		      struct error *err);
