/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the live source is asked to sample, and what it tells of itself. */
#pragma once

#include "cell.h"
#include "model/sample.h"
#include "util/parse.h"

/* The PMU if it opens, else the timer. */
#define SOURCE_AUTO SOURCE_OTHER

struct sampler_options {
	unsigned int sources; /* BIT() of each enum source_kind, or of SOURCE_AUTO */
	uint64_t freq;	      /* 0 until the command chooses its default */
	uint64_t period;      /* fixed; 0 follows .freq */
	uint64_t ldlat;
	uint64_t map_size;  /* cells in each of the two maps */
	bool weigh;	    /* false for --weight count */
	bool probe;	    /* offer the timer's samples as candidates for probing */
	unsigned int needs; /* enum need */
	/* Filters. */
	int32_t pids[MAX_FILTER_PIDS];
	size_t pid_count;
	const char *cgroup;
	bool has_cpus;
	struct cpu_set cpus;
	bool user, kernel; /* neither is both */
	bool descendants;  /* only the programs that we start from now on, and theirs */
};

struct sampler_status {
	unsigned int cpus, cpus_missing;
	double freq;	  /* aimed at now; 0 with a fixed period */
	uint64_t busy_ns; /* spent in the BPF program since the start */
	uint64_t hook_ns; /* and in SPE's hooks, which a lower rate does not shorten */
	uint64_t map_bytes;
	uint64_t records;	      /* of the sideband, since the start */
	uint64_t frames, deep_frames; /* user frames so far, and those past SHORT_STACK_DEPTH */
	uint64_t slot_ns;	      /* see struct sample; 0 unless addresses come from recipes */
};

#define DEFAULT_LDLAT 30
#define DEFAULT_MAP_SIZE 16384
