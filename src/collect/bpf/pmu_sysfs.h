/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A PMU's folder in sysfs, which says how to spell its events in an attr. */
#pragma once

#include <linux/perf_event.h>

#include "util/error.h"

struct pmu {
	const char *devices;
	const char *name;
};

/* Whether the file @folder/@name exists, as in ("events", "mem-loads"). */
bool pmu_has(const struct pmu *pmu, const char *folder, const char *name);

/* Reads a file that holds one number. 0 or -errno. */
int pmu_read_number(const struct pmu *pmu, const char *file, uint64_t *number);

/* Sets attr->type, and the terms of events/@event unless that is NULL. */
int pmu_encode(const struct pmu *pmu, const char *event, struct perf_event_attr *attr,
	       struct error *err);

/* Puts @value into the bits that format/@term names. -ERANGE if they cannot hold it. */
int pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
		 struct perf_event_attr *attr, struct error *err);
