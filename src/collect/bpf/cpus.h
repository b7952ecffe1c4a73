/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The perf events of all CPUs: opening them, following hotplug, steering, and counting losses. */
#pragma once

#include "collect/bpf/cpus_setup.h"

struct cpus;

/* What the events of one stream have to report, over all CPUs. */
struct stream_report {
	uint64_t counters[COUNTER_COUNT];
	double scale; /* makes up for time spent without a counter; 1 if there was none */
};

/* Opens a ring on every online CPU, and disabled events on those that the filter allows. */
int cpus_new(const struct cpus_setup *setup, struct cpus **out, struct error *err);
void cpus_free(struct cpus *cpus);

int cpus_enable(struct cpus *cpus, bool on);

/* Hands over the sideband records up to now, in time order. */
void cpus_read_rings(struct cpus *cpus);

/* Moves the records of SPE to the batch. A @flush gets the newest too, and precedes accounting. */
void cpus_collect(struct cpus *cpus, bool flush);

/* Whether the rings have told of throttling, or SPE of a burst, since the last cpus_account(). */
bool cpus_were_throttled(const struct cpus *cpus);

/* Takes stock of every event, and steers its period toward @freq unless that is 0. */
int cpus_account(struct cpus *cpus, double freq);

/* Reopens what hotplug killed, and opens what it brought. */
void cpus_follow_hotplug(struct cpus *cpus);

/* What cpus_account() and cpus_read_rings() have found since the last call. */
struct stream_report cpus_take_report(struct cpus *cpus, unsigned int stream);

/* The NUMA node, or -1. */
int cpus_node(const struct cpus *cpus, int cpu);

/* Fills the counts of CPUs and the busy time. */
void cpus_status(const struct cpus *cpus, struct sampler_status *status);
