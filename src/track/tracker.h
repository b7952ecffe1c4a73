/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps processes and their mappings in step with sideband records and, live, with /proc. It never
 * waits: where it needs a process's maps it sets .wants_scan, and is given them later.
 */
#pragma once

#include "model/sample.h"
#include "track/finder.h"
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
	uint64_t earlier_loss;		/* the end of the gap before that one */
	uint64_t swept_losses;
	/* Mappings from /proc since the last settle, and how many may be a large process's data. */
	size_t scan_additions, max_scan_additions;
};

/* Takes SIDEBAND_LOST and the records of processes. Returns the one that acted, or NULL. */
struct process *tracker_sideband(struct tracker *tracker, const struct sideband *record);

/* The process that had @pid at @time, or NULL. Live, one that is new to us is added. */
struct process *tracker_process(struct tracker *tracker, int32_t pid, uint64_t time);

/* What was mapped at @address when @sample was taken. NULL unless that is known. */
const struct mapping *tracker_mapping(struct tracker *tracker, struct process *process,
				      const struct sample *sample, uint64_t address);

/*
 * Takes over @fd: what procfs_copy_mappings() gave from @time on, or an error. With @stopped, that
 * was not the whole of the maps.
 */
void tracker_scanned(struct tracker *tracker, struct process *process, uint64_t time, int fd,
		     bool stopped);

/* The number under which /proc still shows the process, or 0. */
int32_t tracker_task(const struct tracker *tracker, const struct process *process);

/* Notes the root that the process has now, if it still runs. */
void tracker_update_root(struct tracker *tracker, struct process *process);

/* Says where the file of @mapping may be found. */
void tracker_search(const struct tracker *tracker, const struct process *process,
		    const struct mapping *mapping, struct file_search *search);

/* Live: forgets the mappings of processes that have @least, and were not used since @time. */
void tracker_shrink(struct tracker *tracker, uint64_t time, size_t least);

void tracker_settle(struct tracker *tracker, uint64_t time);
void tracker_clear(struct tracker *tracker);

/* The mapping that a record announces, without its file. */
struct mapping mapping_of(const struct sideband *record);
