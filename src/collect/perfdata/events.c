// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/events.h"

#include <stdlib.h>

#include "util/array.h"

#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER_AFTER_TIME (PERF_SAMPLE_ID | TRAILER_AFTER_ID)

static int add_ids(struct events *events, struct recorded_event *event, struct cursor ids)
{
	while (ids.left >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);

		if (events->by_id.count >= MAX_EVENT_IDS)
			return -E2BIG;
		if (!events_find(events, id) && hashset_add(&events->by_id, hash_number(id), event))
			return -ENOMEM;
	}
	return 0;
}

static int add_tracepoint(struct events *events, struct recorded_event *event)
{
	uint64_t hash = hash_number(event->attr.config);

	event->same_tracepoint = hashset_find(&events->tracepoints, hash, NULL, NULL);
	if (event->same_tracepoint)
		hashset_remove(&events->tracepoints, hash, event->same_tracepoint);
	return hashset_add(&events->tracepoints, hash, event);
}

int events_add(struct events *events, const void *attr, size_t attr_size, struct cursor ids)
{
	struct recorded_event *event;
	uint64_t type;

	if (events->count >= MAX_EVENTS)
		return -E2BIG;
	if (array_reserve(&events->list, &events->capacity, events->count + 1, sizeof(void *)))
		return -ENOMEM;
	event = calloc(1, sizeof(*event));
	if (!event)
		return -ENOMEM;
	memcpy(&event->attr, attr, MIN(attr_size, sizeof(event->attr)));
	type = event->attr.sample_type;
	/* perf sees to it that the id is in the same place for all events. */
	if (!events->count) {
		events->has_id = type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER);
		if (!(type & PERF_SAMPLE_IDENTIFIER))
			events->id_word = __builtin_popcountll(type & BEFORE_ID);
		events->timed = true;
	}
	if (!event->attr.sample_id_all || !(type & PERF_SAMPLE_TIME))
		events->timed = false;
	events->list[events->count++] = event;
	if (event->attr.type == PERF_TYPE_TRACEPOINT && add_tracepoint(events, event))
		return -ENOMEM;
	return add_ids(events, event, ids);
}

void events_release(struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		free(events->list[i]);
	free(events->list);
	hashset_clear(&events->by_id, NULL);
	hashset_clear(&events->tracepoints, NULL);
	hashset_clear(&events->readings, free);
}

/* The word that stands before the fields in @after, at the end of the record; else 0. */
static uint64_t trailer_word(const struct record *record, uint64_t after)
{
	size_t back = (__builtin_popcountll(after) + 1) * sizeof(uint64_t);
	struct cursor body = record_body(record);

	return back <= body.left ? load_u64(body.at + body.left - back) : 0;
}

struct recorded_event *events_of_record(const struct events *events, const struct record *record)
{
	struct recorded_event *first = events->count ? events->list[0] : NULL;
	uint64_t after;

	if (!first || !events->has_id || !first->attr.sample_id_all)
		return first;
	after = first->attr.sample_type & TRAILER_AFTER_ID;
	if (after & PERF_SAMPLE_IDENTIFIER)
		after = 0;
	return events_find(events, trailer_word(record, after)) ?: first;
}

uint64_t events_record_time(const struct events *events, const struct record *record)
{
	const struct recorded_event *event = events_of_record(events, record);
	uint64_t time;

	if (!event || !events->timed)
		return 0;
	time = trailer_word(record, event->attr.sample_type & TRAILER_AFTER_TIME);
	return time == UINT64_MAX ? 0 : time;
}

void events_record_place(const struct events *events, const struct record *record, int32_t *cpu,
			 int32_t *tid)
{
	const struct recorded_event *event = events_of_record(events, record);
	uint64_t type = event && event->attr.sample_id_all ? event->attr.sample_type : 0;

	*cpu = *tid = -1;
	if (type & PERF_SAMPLE_CPU)
		*cpu = (int32_t)trailer_word(record, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_TID)
		*tid = (int32_t)(trailer_word(record,
					      type & (PERF_SAMPLE_TIME | TRAILER_AFTER_TIME)) >>
				 32);
}

int events_advance(struct events *events, uint64_t id, int32_t tid, uint64_t value,
		   uint64_t *growth)
{
	/* The kernel counts ids up from 1, so they leave the upper half free. */
	uint64_t hash = hash_number(id ^ (uint64_t)tid << 32);
	uint64_t *last = hashset_get(&events->readings, hash, NULL, NULL, sizeof(*last));

	if (!last)
		return -ENOMEM;
	/* A counter that went back is that of a new thread with an old number. */
	*growth = value >= *last ? value - *last : value;
	*last = value;
	return 0;
}
