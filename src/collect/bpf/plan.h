/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which perf events to open, on which CPUs and with which attrs. */
#pragma once

#include <linux/perf_event.h>

#include "cell.h"
#include "collect/sink.h"
#include "util/error.h"
#include "util/parse.h"

/* Samples that suffice to measure a rate. */
#define ENOUGH_SAMPLES 64

/* One attr, opened once on each of its CPUs. Hybrid PMUs give several streams per event. */
struct stream {
	const char *event; /* mem-loads, mem-stores, ibs_op, cpu-clock or page-faults */
	char pmu[MAX_PMU_NAME];
	enum stream_kind kind;
	/* Disabled, with the period to start from. The sampler adds read_format and the clock. */
	struct perf_event_attr attr;
	bool has_leader; /* open .leader first, and .attr in its group */
	struct perf_event_attr leader;
	bool has_cpus; /* only the CPUs in the PMU's `cpus` or `cpumask` file, which hotplug changes
			*/
	uint64_t min_period, max_period, period_step; /* what the driver accepts */
	uint64_t busy_rate; /* hardware: a guess at a busy core's events a second */
};

struct plan {
	struct stream streams[MAX_STREAMS];
	size_t count;
};

struct plan_request {
	const char *devices; /* /sys/bus/event_source/devices, or a fixture */
	unsigned int needs;  /* enum need */
	unsigned int ldlat;
	uint64_t freq;
	uint64_t period; /* fixed by the user, or 0 to start from one that suits .freq */
	bool exclude_user, exclude_kernel; /* BPF filters too, so a plan may ignore these */
};

/* Each fills @plan, or fails with the reason why this machine has no such source. */
int plan_pmu(const struct plan_request *request, struct plan *plan, struct error *err);
int plan_timer(const struct plan_request *request, struct plan *plan, struct error *err);
int plan_faults(const struct plan_request *request, struct plan *plan, struct error *err);
