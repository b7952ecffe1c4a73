/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A PMU for test guests: models.c accepts events as the real drivers do, samples.c feeds them. */
#pragma once

#include <linux/perf_event.h>

#define MAX_COUNTERS 8

struct test_pmu {
	const char *model; /* the value of the module parameter that brings it */
	const char *name;
	int type;
	u64 loads, stores, aux; /* configs; none has any on IBS */
	bool ibs;
	bool no_ldlat;	      /* the hypervisor withholds the threshold's register */
	bool stores_say_load; /* as E-cores do on many kernels */
	unsigned long cpus;   /* a hybrid PMU's share; 0 is all */
	struct pmu pmu;
};

static inline struct test_pmu *test_pmu_of(struct perf_event *event)
{
	return container_of(event->pmu, struct test_pmu, pmu);
}

int counter_add(struct perf_event *event, int flags);
void counter_del(struct perf_event *event, int flags);
void counter_start(struct perf_event *event, int flags);
void counter_stop(struct perf_event *event, int flags);
void counter_read(struct perf_event *event);

int samples_init(void);
void samples_exit(void);
