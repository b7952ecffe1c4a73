/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The layout of PERF_RECORD_SAMPLE. */
#pragma once

#include "collect/perfdata/format.h"
#include "collect/sink.h"

#define MAX_RECORDED_DEPTH 1024

/* What we use of a sample. A field that the event lacks is 0, or -1 for pid, tid and cpu. */
struct fields {
	uint64_t ip, time, address, period, weight, data_src, cgroup, page_size;
	int32_t pid, tid, cpu;
	struct cursor readings; /* for fields_next_reading() */
	struct cursor callchain;
};

/* False if @body is too short for what @attr promises. */
bool fields_parse(const struct perf_event_attr *attr, struct cursor body, struct fields *fields);

/* Takes the next counter of a sample with PERF_SAMPLE_READ and PERF_FORMAT_ID. */
bool fields_next_reading(const struct perf_event_attr *attr, struct fields *fields, uint64_t *id,
			 uint64_t *value);

enum stack_state { STACK_WHOLE, STACK_CUT, STACK_DEFERRED };

/*
 * Adds @chain, which starts in @context, to the stack of @sample, kept in @frames. Sets @cookie if
 * the user frames are deferred.
 */
enum stack_state fields_stack(struct cursor chain, uint64_t context,
			      uint64_t frames[MAX_RECORDED_DEPTH], struct sample *sample,
			      uint64_t *cookie);
