/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files behind cpus.h share. */
#pragma once

#include "collect/bpf/cpus_setup.h"
#include "collect/bpf/steer.h"
#include "collect/record.h"

struct cpu {
	struct ring *ring;    /* NULL while offline */
	uint64_t next_time;   /* on the kernel's clock */
	uint64_t known_until; /* on ours: its last record, or when it was last seen offline */
	bool in_gap;	      /* a gap has been announced since */
	int node;
	bool missing;	    /* online and wanted, but some event is not open */
	bool has_new_event; /* opened since the ring was last found alive */
	struct cpu_event events[MAX_STREAMS];
};

struct stream_account {
	uint64_t counters[COUNTER_COUNT];
	double period, scaled_period;
};

struct cpus {
	struct cpus_setup setup;
	struct cpu *cpu;
	struct cpu **pending; /* those whose rings have records to merge */
	unsigned int count;
	size_t ring_bytes;
	bool enabled;
	bool throttled; /* some event was, since the last steering step */
	uint64_t busy_ns, at_risk_until;
	struct stream_account accounts[MAX_STREAMS];
	struct steering steerings[MAX_STREAMS];
	uint64_t record[LARGEST_RECORD / sizeof(uint64_t)];
};

int cpus_open_event(struct cpus *cpus, unsigned int cpu, unsigned int stream, uint64_t period,
		    struct cpu_event *event);

/* Tells the sink that records of @cpu may be missing, from its last one to @until. */
void cpus_announce_gap(struct cpus *cpus, struct cpu *cpu, uint64_t until);
