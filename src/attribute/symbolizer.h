/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The agent's side of the symbolizer: sends questions within a budget, and watches over it. */
#pragma once

#include "attribute/objects.h"
#include "util/clock.h"

#define MAX_BATCHES 8 /* that wait for their answers */

struct symbolizer {
	/* Set by the caller, with .channel at -1. */
	struct objects *objects;
	int epoll_fd, channel;
	uint64_t patience_ns; /* with a symbolizer that does not run */
	uint64_t max_memory;
	double max_cpu; /* in CPUs; 0 is no limit */

	bool has_started; /* it has said that it is in its sandbox */
	unsigned int false_starts;
	struct object *asked[MAX_BATCHES];
	size_t batches;
	struct process_clock clock;
	uint64_t batch_began, last_cpu; /* on that clock */
	uint64_t next_check, idle_ns;
	struct cpu_debt debt, large_scans;
	uint64_t replaced;  /* when a replacement was last reported */
	uint64_t exhausted; /* when the budget was last reported to be used up */
	size_t throttled;   /* objects */
};

/* Takes over @channel. With -1 it only lets go of the symbolizer that it had. */
void symbolizer_connect(struct symbolizer *symbolizer, int channel, pid_t pid);

void symbolizer_send(struct symbolizer *symbolizer);

/* Takes the answers that have come. Returns whether any did, or -EPIPE if it must be replaced. */
int symbolizer_receive(struct symbolizer *symbolizer);

/* Counts other work for names against the same budget, and tells whether that is used up. */
bool symbolizer_charge(struct symbolizer *symbolizer, uint64_t cpu_ns);

/* Likewise for the quarter of it that may go into the maps of large processes. */
bool symbolizer_charge_large_scan(struct symbolizer *symbolizer, uint64_t cpu_ns);

/* Has it close the object's files. False if it cannot be told now. */
bool symbolizer_unload(void *symbolizer, const struct object *object);
