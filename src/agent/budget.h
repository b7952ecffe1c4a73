/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --max-cpu: decides what to do less of, from what each kind of work has cost lately. */
#pragma once

#include "util/base.h"

/* CPU time so far. The next three are parts of .all; the rest of it is mostly output. */
struct cpu_use {
	uint64_t all;
	uint64_t samples;	      /* BPF and the drains, which grow with the rate */
	uint64_t records;	      /* following processes and their mappings */
	uint64_t names;		      /* the opener, the symbolizer, and reading maps from /proc */
	uint64_t frames, deep_frames; /* no times: see struct sampler_status */
	uint64_t files; /* the part of .names that goes into maps and files, whatever the rate */
};

enum budget_step {
	BUDGET_STAY,
	BUDGET_LOWER_RATE,
	BUDGET_RAISE_RATE,
	BUDGET_SKIP_RECORDS,
	BUDGET_READ_RECORDS,
	BUDGET_CUT_STACKS,
	BUDGET_KEEP_STACKS,
	BUDGET_NO_REMEDY, /* comes once, until the cost has been within the limit again */
};

struct budget {
	double limit;	      /* in CPUs; 0 is none */
	double asked_freq;    /* never exceeded; 0 for a fixed period */
	uint64_t interval_ns; /* between dumps, or 0 */
	/* What was decided. */
	double freq;
	bool skips_records, cuts_stacks, has_no_remedy;
	double names_limit; /* in CPUs: what the other work leaves, but always some */
	/* The latest window. */
	double used, output; /* in CPUs */
	double deep_share;   /* of the frames, those that cutting stacks saves */
	uint64_t since;
	struct cpu_use before;
	unsigned int over; /* windows in a row that called for a step */
	uint64_t under_ns; /* how long it has been well below */
};

enum budget_step budget_update(struct budget *budget, uint64_t now, const struct cpu_use *use);

/* Tells the user of a @step that was taken, on a machine of @cpus. */
void budget_announce(const struct budget *budget, enum budget_step step, double former_freq,
		     unsigned int cpus);
