/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "collect/perfdata/format.h"
#include "collect/sink.h"
#include "util/hashset.h"

#define MAX_EVENTS 16384
#define MAX_EVENT_IDS (1U << 21)

/* Where a sample record has the fields with a fixed offset; 0 for those that its event lacks. */
struct early_fields {
	uint8_t ip, task, time, address, cpu, period;
	uint8_t end;
};

struct recorded_event {
	struct perf_event_attr attr;
	struct early_fields early; /* set by samples_declare() */
	char name[MAX_EVENT_NAME]; /* raw bytes; empty if the recording gives none */
	char pmu[MAX_PMU_NAME];	   /* likewise; only for the tables of SPE */
	unsigned int number;	   /* the sink's */
	bool sampled, tracepoint_named;
	struct recorded_event *same_tracepoint; /* the next event that has it too */
	uint64_t counters[COUNTER_COUNT];
	uint64_t ring_lost;  /* records that found the ring full, as told when it had room again */
	uint64_t final_lost; /* the same losses, as perf 6.1 and later sum them up at the end */
};

/* All zero is an empty list. */
struct events {
	struct recorded_event **list;
	size_t count, capacity;
	struct hashset by_id;
	/* The last sample's id and event, which the next one mostly shares. */
	uint64_t last_id;
	struct recorded_event *last;
	struct hashset tracepoints; /* the newest event of each, by config */
	struct hashset readings;    /* each counter's last value, for PERF_SAMPLE_READ */
	unsigned int id_word;	    /* where a sample has its id */
	bool has_id;
	bool timed; /* every record has a time */
};

/* @attr may be of any size. Returns 0, -ENOMEM, or -E2BIG past a limit. */
int events_add(struct events *events, const void *attr, size_t attr_size, struct cursor ids);
void events_release(struct events *events);

static inline struct recorded_event *events_find(const struct events *events, uint64_t id)
{
	return hashset_find(&events->by_id, hash_number(id), NULL, NULL);
}

/* NULL if the sample's id is that of no event. */
static inline struct recorded_event *events_of_sample(struct events *events, struct cursor body)
{
	uint64_t id;

	if (events->count == 1 || !events->has_id)
		return events->count ? events->list[0] : NULL;
	cursor_take(&body, events->id_word, sizeof(id));
	id = cursor_u64(&body);
	if (id != events->last_id || !events->last) {
		events->last = id ? events_find(events, id) : events->list[0];
		events->last_id = id;
	}
	return events->last;
}

/* For the kernel's other records, from their trailer. NULL only while there is no event. */
struct recorded_event *events_of_record(const struct events *events, const struct record *record);

/* 0 for a record that perf made up to describe what was there before it started. */
uint64_t events_record_time(const struct events *events, const struct record *record);

/* The CPU and the thread in the trailer of such a record; -1 for what it lacks. */
void events_record_place(const struct events *events, const struct record *record, int32_t *cpu,
			 int32_t *tid);

/* By how much a counter grew since its last reading. 0 or -ENOMEM. */
int events_advance(struct events *events, uint64_t id, int32_t tid, uint64_t value,
		   uint64_t *growth);
