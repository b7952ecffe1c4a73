/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns sample records into what a sink takes, counting as perf's own reports do. */
#pragma once

#include "collect/perfdata/callchain.h"
#include "collect/perfdata/metadata.h"

/* The fields of a record that do not go into the sample as they are; 0 if the event lacks them. */
struct sample_fields {
	uint64_t time, period, weight, cgroup;
	struct access access;
	struct cursor readings, callchain;
	struct user_state user;
	bool stray_time; /* it may be damaged, so it says nothing of the recording's length */
};

struct samples {
	const struct input_file *input;
	struct metadata *metadata;
	struct deferred deferred;
	size_t declared; /* how many of the events the sink knows */
	uint64_t seen;
	uint64_t orphans;     /* samples whose id is that of no event */
	uint64_t first, last; /* the times of those that were kept; 0 if unknown */
	struct sample sample; /* the one at hand: kept, since clearing it each time is slow */
};

/* Declares the events that the metadata has gained since the last call. 0 or -errno. */
int samples_declare(struct samples *samples, const struct sink *sink);

/* Passes the sample on to the metadata's timeline. 0, -EBADMSG or -ENOMEM. */
int samples_add(struct samples *samples, const struct record *record);

/* The same for .sample, whose flags, time, thread, CPU, IP and address the caller has set. */
void samples_add_parsed(struct samples *samples, struct recorded_event *event,
			const struct sample_fields *fields);
