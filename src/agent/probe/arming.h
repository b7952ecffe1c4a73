/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides which thread is stopped at which instruction, within a budget, and gathers the bursts. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "agent/probe/calibrate.h"
#include "agent/probe/hotspots.h"
#include "util/parse.h"

#define MAX_CANDIDATES (CANDIDATE_CPUS * CANDIDATES_PER_CPU)
#define MAX_WANTED 64

/* A burst that has been started. */
struct open_burst {
	struct code_address target;
	struct candidate thread; /* its latest sample before the start */
	double switch_rate;	 /* of the thread, per nanosecond */
	uint64_t start, deadline;
	unsigned int hits; /* 0 if the slot is free */
};

struct arming {
	/* Constant while the arming thread runs. */
	struct bursts *bursts;
	struct calibration calibration;
	struct candidate *offered; /* by BPF */
	size_t offering_cpus;
	struct cpu_set isolated;
	cpu_set_t allowed; /* where we may run */
	double share;	   /* of the workload's time, which probing may take */
	double busy_share; /* the same, where the workload keeps a CPU or more busy */
	uint64_t round_ns;
	uint64_t asking_ns; /* to wake the main thread and the symbolizer for a round's plans */

	_Atomic double throttle;  /* scales the share while we are over --max-cpu */
	_Atomic uint64_t used_ns; /* the CPU time of the arming thread, as last charged */

	/* Shared with the draining thread. Never held across a system call that can wait. */
	pthread_mutex_t lock;
	struct hotspots hotspots;
	struct code_address wanted[MAX_WANTED]; /* hotspots that wait for their plan */
	size_t wanted_count;

	/* The arming thread's own. */
	struct open_burst open_bursts[MAX_BURSTS];
	struct candidate fresh[MAX_CANDIDATES]; /* this round's, by thread and time */
	size_t fresh_count;
	double credit_ns;
	double stall_ns;  /* yet to be taken from the credit */
	bool bursts_turn; /* or the plans of a large program would take all the credit */
	uint64_t last_round, next_round;
};

/* Sets .allowed from .isolated: nohz_full CPUs are in a new thread's affinity, but not for us. */
void arming_find_cpus(struct arming *arming);

/* Does what is due, and returns when to call again. Sets *@asks if more plans are wanted. */
uint64_t arming_work(struct arming *arming, bool *asks);

/* Ends the bursts that are still open. */
void arming_finish(struct arming *arming);
