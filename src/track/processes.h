/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which program each PID was running, and when. */
#pragma once

#include "track/mappings.h"
#include "track/roots.h"

#define MAX_FOREBEARS 3
#define MAX_FORMER_CODE 8

/* One program in one process: a fork or an exec starts a new one. */
struct process {
	int32_t pid, parent_pid;
	uint64_t since;
	struct mappings *mappings;
	struct process *earlier; /* what had this PID before */
	struct root *root;	 /* live; NULL if unknown */
	/* Live: when /proc/PID/maps was last read, or 0, and from when on it may be read again. */
	uint64_t scanned, next_scan;
	bool wants_scan, scanning;
	bool is_large;		     /* it has too many mappings to be read at any time */
	bool is_partial;	     /* some of them were left out or forgotten */
	bool swaps_code;	     /* it was seen to map other code where some had been */
	struct mapping *former_code; /* the last MAX_FORMER_CODE that it replaced so; or NULL */
	uint32_t image;		     /* as its samples have it; 0 until one has come */
	uint64_t sampled;	     /* the time of its last sample or fork */
	uint64_t ended;		     /* when a thread last exited */
	/* From its exec until its heap is found: the program, and where that ends. */
	bool awaits_heap;
	uint64_t program_inode, program_end;
	/* Those that it was forked from, with no exec since, nearest first; .pid is 0 past them. */
	struct forebear {
		int32_t pid;
		uint64_t since;
	} forebears[MAX_FOREBEARS];
	uint64_t text_start,
		text_end; /* of the program itself, or 1 if we missed it; 0 until it comes */
	uint64_t jitdump; /* where it has mapped one, or 0 */
	/* For whoever names its samples. */
	uint64_t samples, unnamed;
	bool awaits_map, advised;
	int threads;
	bool counted;	  /* .threads has them all */
	bool leader_gone; /* its other threads may run on */
	bool replaced;	  /* by an exec, or by a new process with its PID */
};

struct processes {
	struct hashset set;
	struct process *last;
};

/* The latest with this PID, or NULL. */
struct process *processes_latest(const struct processes *processes, int32_t pid);

/* The one that ran at @time, or NULL. */
struct process *processes_find(struct processes *processes, int32_t pid, uint64_t time);

/* The one whose .since is @since, or NULL. With the PID, that tells a process from all others. */
struct process *processes_started_at(struct processes *processes, int32_t pid, uint64_t since);

/* A new one without mappings, or NULL; the PID is then forgotten rather than left wrong. */
struct process *processes_start(struct processes *processes, int32_t pid, uint64_t time);

/* Notes a sample or a fork, either of which needs all its mappings. */
static inline void process_use(struct process *process, uint64_t time)
{
	process->sampled = time;
	process->wants_scan |= process->is_partial && time >= process->next_scan;
}

/* Adds to .former_code. Without memory it is only not remembered. */
void process_remember_code(struct process *process, const struct mapping *replaced);

/* Frees the history before @time, and each process of which @is_over says so. */
void processes_settle(struct processes *processes, uint64_t time,
		      bool (*is_over)(void *ctx, struct process *process, uint64_t time),
		      void *ctx);
void processes_clear(struct processes *processes);
