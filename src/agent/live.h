/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sampling in real time for run, top and annotate: the sampler, a COMMAND, signals and timers. */
#pragma once

#include "agent/live_event.h"
#include "agent/pipeline.h"

struct live;

struct live_options {
	bool brief;	      /* somebody watches: the default rate and CPU budget are higher */
	uint64_t interval_ns; /* 0 for one interval that lasts to the end */
	bool owns_terminal;   /* a COMMAND gets /dev/null for its input and output */
	const char *output;   /* the path of -o, or NULL */
	bool serves;	      /* metrics, which are of use even if nobody reads the output */
	int input_fd;	      /* also wake when this is readable; -1 for none */
};

/* Starts sampling and the COMMAND, if any, then drops the privileges no longer needed. */
int live_new(const struct agent_options *options, const struct live_options *live_options,
	     struct pipeline *pipeline, struct live **out, struct error *err);

/*
 * Ends a COMMAND that still runs, or waits for it if a closed output ended the sampling. Returns
 * its exit status, or 0 if it was we who cut it short.
 */
int live_free(struct live *live);

/* Works until something needs the caller. Returns an enum live_event, or -errno. */
int live_wait(struct live *live, struct error *err);

/*
 * Brings the profile up to now in the middle of an interval, whose end stays where it is. Clear
 * the profile when done: it then takes the remainder. Samples that wait for names go to a later
 * slice, unless this one must be @whole: it then waits for them as a dump does. 0 or -errno.
 */
int live_slice(struct live *live, bool whole, struct error *err);

struct sampler_status live_status(const struct live *live);

/* Before a dump, keeps its stacks within --max-memory. */
void live_limit_stacks(const struct live *live, struct profile *profile);

/* Keeps a sum of intervals within --max-memory. No table of it may be alive. */
void live_limit_sum(struct live *live, struct profile *sum);
