/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps processes and their mappings in step with sideband records and, live, with /proc. */
#pragma once

#include "track/processes.h"
#include "track/threads.h"

struct tracker {
	struct processes processes;
	struct threads threads;
	struct files files;
	struct roots roots;
	struct root *own_root; /* ours, or --symfs */
	bool live;
	bool has_procfs; /* live, and /proc/PID is about the PIDs that we are given */
	bool with_data;	 /* mappings that hold no code matter too */
	uint64_t latest; /* the time of the last record */
	uint64_t round_start;
	uint64_t lost_from, lost_until; /* records are missing between these times */
	uint64_t swept_losses;
};

/* Reads the processes that run now. */
void tracker_seed(struct tracker *tracker);

/* Takes the records about user processes, and SIDEBAND_LOST. */
void tracker_sideband(struct tracker *tracker, const struct sideband *record);

/* Both may be NULL. Live, /proc is asked for what the records left out. */
struct process *tracker_process(struct tracker *tracker, int32_t pid, uint64_t time);
const struct mapping *tracker_mapping(struct tracker *tracker, struct process *process,
				      uint64_t address, uint64_t time);

void tracker_settle(struct tracker *tracker, uint64_t time);
void tracker_clear(struct tracker *tracker);

/* The mapping that a record announces, without its file. */
struct mapping mapping_of(const struct sideband *record);
