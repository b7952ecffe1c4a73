/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Everything in a recording but its samples: events, host, clock, cgroups, losses, sideband. */
#pragma once

#include "collect/perfdata/events.h"
#include "collect/perfdata/recording.h"
#include "collect/perfdata/timeline.h"
#include "util/parse.h"

struct metadata {
	struct events events;
	struct timeline *timeline;
	struct recording recording;
	struct hashset cgroups;	  /* paths by id */
	uint16_t nodes[MAX_CPUS]; /* each CPU's node plus one; 0 if unknown */
	uint64_t wall_offset;	  /* from the records' clock to the wall clock; 0 if unknown */
	uint64_t midr;		  /* the model of an Arm CPU; 0 if unknown */
	uint32_t aux_kind;	  /* as RECORD_AUXTRACE_INFO numbers them */
	bool has_aux, is_x86;
	bool garbled;	  /* a description could not be read */
	uint64_t samples; /* how many came before the record at hand */
	uint64_t newest;  /* the time of the newest sideband record */
	uint64_t sideband_count;
	uint64_t foreign; /* records of types that are not perf's */
};

int metadata_init(struct metadata *metadata);
void metadata_release(struct metadata *metadata);

/* Each returns 0, -EBADMSG, -E2BIG or -ENOMEM, and passes over what it has no use for. */
int metadata_record(struct metadata *metadata, const struct record *record);
int metadata_feature(struct metadata *metadata, uint64_t feature, struct cursor body);
int metadata_build_id(struct metadata *metadata, const struct record *record);

void metadata_event_types(struct metadata *metadata, struct cursor types);
bool metadata_wants_feature(uint64_t feature);

/* NULL if unknown. */
const struct raw *metadata_cgroup(const struct metadata *metadata, uint64_t id);

/* Tells @sink, which knows the events by now, what was counted beside the samples. */
void metadata_count(const struct metadata *metadata, const struct sink *sink);

/* Where records have no times, their order stands in: sideband falls between the samples. */
static inline uint64_t ordinal_time(uint64_t samples_before, bool is_sample)
{
	return 2 * samples_before + 1 + is_sample;
}
