// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/metadata.h"

#include <limits.h>
#include <stdlib.h>

#include "collect/perfdata/names.h"
#include "collect/record.h"

#define MISC_BUILD_ID_SIZE BIT(15)
#define MISC_FILTERED BIT(15) /* of lost samples: the user's own --filter dropped them */
#define BUILD_ID_FIELD 24
#define UPDATE_NAME 2
#define EVENT_TYPE_NAME 64

int metadata_init(struct metadata *metadata)
{
	return timeline_new(&metadata->timeline);
}

void metadata_release(struct metadata *metadata)
{
	events_release(&metadata->events);
	free(metadata->recording.events);
	timeline_free(metadata->timeline);
	hashset_clear(&metadata->cgroups, free);
}

static unsigned int cpu_mode(const struct record *record)
{
	return record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static bool of_guest(const struct record *record)
{
	return cpu_mode(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
	       cpu_mode(record) == PERF_RECORD_MISC_GUEST_USER;
}

static int read_sideband(struct metadata *metadata, const struct record *record)
{
	struct sideband sideband;
	int result = record_decode(record->bytes, &sideband);

	if (result || of_guest(record))
		return result == -ENOENT ? 0 : result;
	/* perf invents a fork for each process that already runs; it has nothing of its parent. */
	if (sideband.kind == SIDEBAND_FORK && (record->header.misc & PERF_RECORD_MISC_FORK_EXEC) &&
	    sideband.pid == sideband.tid)
		return 0;
	sideband.time = metadata->events.timed ? events_record_time(&metadata->events, record) :
						 ordinal_time(metadata->samples, false);
	metadata->newest = MAX(metadata->newest, sideband.time);
	metadata->sideband_count++;
	return timeline_queue(metadata->timeline, &sideband);
}

/* Before 5.11 the size was not stored, and ids of 8 or 16 bytes were padded with zeroes. */
static uint8_t padded_size(const uint8_t *id)
{
	size_t size = MAX_BUILD_ID;

	while (size && !id[size - 1])
		size--;
	return size > 16 ? MAX_BUILD_ID : roundup(size, 8);
}

int metadata_build_id(struct metadata *metadata, const struct record *record)
{
	struct sideband sideband = { .kind = SIDEBAND_BUILD_ID, .pid = -1 };
	struct sideband_mapping *mapping = &sideband.mapping;
	struct cursor body = record_body(record);
	const uint8_t *id;
	char path[PATH_MAX];

	cursor_u32(&body); /* the machine */
	id = (const uint8_t *)cursor_take(&body, BUILD_ID_FIELD, 1);
	if (!id)
		return -EBADMSG;
	cursor_text(&body, body.left, path, sizeof(path));
	mapping->build_id_size = record->header.misc & MISC_BUILD_ID_SIZE ?
					 MIN(id[MAX_BUILD_ID], MAX_BUILD_ID) :
					 padded_size(id);
	memcpy(mapping->build_id, id, mapping->build_id_size);
	if (of_guest(record) || !mapping->build_id_size)
		return 0;
	/* Where perf found a vmlinux, it lists the kernel under that file's path. */
	if (cpu_mode(record) == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinu"))
		sideband.name = raw_of("[kernel.kallsyms]");
	else
		sideband.name = raw_of(path);
	metadata->sideband_count++;
	return timeline_queue(metadata->timeline, &sideband);
}

static int read_attr(struct metadata *metadata, const struct record *record)
{
	struct cursor body = record_body(record), peek = body;
	const char *attr;
	uint32_t size;

	cursor_u32(&peek); /* the type */
	size = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
	attr = cursor_take(&body, size, 1);
	if (!attr || size < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	return events_add(&metadata->events, attr, size, body);
}

/* Old recordings name every event by its config alone; only for a tracepoint is that unique. */
void metadata_event_types(struct metadata *metadata, struct cursor types)
{
	while (types.left) {
		uint64_t config = cursor_u64(&types);
		char name[EVENT_TYPE_NAME + 1];

		cursor_text(&types, MIN(types.left, EVENT_TYPE_NAME), name, sizeof(name));
		tracepoint_name(&metadata->events, config, name);
	}
}

static int read_event_type(struct metadata *metadata, const struct record *record)
{
	metadata_event_types(metadata, record_body(record));
	return 0;
}

static int read_event_update(struct metadata *metadata, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t kind = cursor_u64(&body);
	struct recorded_event *event = events_find(&metadata->events, cursor_u64(&body));

	if (kind == UPDATE_NAME && event && body.left && *body.at)
		cursor_text(&body, body.left, event->name, sizeof(event->name));
	return 0;
}

static int read_feature(struct metadata *metadata, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t feature = cursor_u64(&body);

	return metadata_feature(metadata, feature, body);
}

static int read_aux(struct metadata *metadata, const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->header.type == RECORD_AUXTRACE_INFO)
		metadata->aux_kind = cursor_u32(&body);
	else
		metadata->has_aux = true;
	return 0;
}

const struct raw *metadata_cgroup(const struct metadata *metadata, uint64_t id)
{
	return hashset_find(&metadata->cgroups, hash_number(id), NULL, NULL);
}

static int read_cgroup(struct metadata *metadata, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t id = cursor_u64(&body);
	char *path;

	if (body.overrun)
		return -EBADMSG;
	if (metadata_cgroup(metadata, id))
		return 0;
	path = hashset_get(&metadata->cgroups, hash_number(id), NULL, NULL, body.left + 1);
	if (path)
		memcpy(path, body.at, body.left);
	return path ? 0 : -ENOMEM;
}

static int read_loss(struct metadata *metadata, const struct record *record)
{
	struct recorded_event *event = events_of_record(&metadata->events, record);
	struct cursor body = record_body(record);

	if (!event)
		return 0;
	if (record->header.type == PERF_RECORD_THROTTLE) {
		event->counters[COUNTER_THROTTLED]++;
	} else if (record->header.type == PERF_RECORD_LOST) {
		event = events_find(&metadata->events, cursor_u64(&body)) ?: event;
		event->ring_lost += cursor_u64(&body);
	} else if (record->header.misc & MISC_FILTERED) {
		return 0;
	} else if ((event->attr.read_format & PERF_FORMAT_LOST) &&
		   !events_record_time(&metadata->events, record)) {
		event->final_lost += cursor_u64(&body);
	} else {
		event->counters[COUNTER_RECORDING] += cursor_u64(&body);
	}
	return body.overrun ? -EBADMSG : 0;
}

static int (*const readers[RECORD_TYPE_LIMIT])(struct metadata *, const struct record *) = {
	[PERF_RECORD_LOST] = read_loss,
	[PERF_RECORD_LOST_SAMPLES] = read_loss,
	[PERF_RECORD_THROTTLE] = read_loss,
	[PERF_RECORD_CGROUP] = read_cgroup,
	[RECORD_ATTR] = read_attr,
	[RECORD_EVENT_TYPE] = read_event_type,
	[RECORD_BUILD_ID] = metadata_build_id,
	[RECORD_AUXTRACE_INFO] = read_aux,
	[RECORD_AUXTRACE] = read_aux,
	[RECORD_EVENT_UPDATE] = read_event_update,
	[RECORD_FEATURE] = read_feature,
};

int metadata_record(struct metadata *metadata, const struct record *record)
{
	if (record->header.type >= RECORD_TYPE_LIMIT) {
		metadata->foreign++;
		return 0;
	}
	return (readers[record->header.type] ?: read_sideband)(metadata, record);
}

void metadata_count(const struct metadata *metadata, const struct sink *sink)
{
	const struct events *events = &metadata->events;
	const struct recorded_event *shown = NULL;
	bool summed_up = false;

	for (size_t i = events->count; i--;) {
		summed_up |= events->list[i]->final_lost != 0;
		if (events->list[i]->sampled)
			shown = events->list[i];
	}
	for (size_t i = 0; i < events->count; i++) {
		const struct recorded_event *event = events->list[i];
		/* Events share a ring, which blames whichever of them wrote next. */
		unsigned int number = event->sampled || !shown ? event->number : shown->number;
		/* It only carries sideband records. */
		bool dummy = event->attr.type == PERF_TYPE_SOFTWARE &&
			     event->attr.config == PERF_COUNT_SW_DUMMY;
		uint64_t counters[COUNTER_COUNT];

		memcpy(counters, event->counters, sizeof(counters));
		if (!summed_up)
			counters[COUNTER_RECORDING] += event->ring_lost;
		else if (dummy)
			counters[COUNTER_SIDEBAND] += event->final_lost;
		else
			counters[COUNTER_RECORDING] += event->final_lost;
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			if (counters[counter])
				sink->count(sink->ctx, number, counter, counters[counter]);
	}
}
