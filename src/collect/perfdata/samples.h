/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns sample records into what a sink takes, counting as perf's own reports do. */
#pragma once

#include "collect/perfdata/callchain.h"
#include "collect/perfdata/metadata.h"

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
int samples_add_to(struct samples *samples, struct recorded_event *event,
		   const struct record *record);

/* The same, for the event whose id is in the sample. */
static inline int samples_add(struct samples *samples, const struct record *record)
{
	return samples_add_to(
		samples, events_of_sample(&samples->metadata->events, record_body(record)), record);
}
