// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The optional descriptions that follow a file's data, or precede a pipe's. */
#include <string.h>

#include "collect/perfdata/metadata.h"
#include "collect/perfdata/names.h"

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUID = 9,
	FEATURE_EVENT_DESC = 12,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_CLOCK_DATA = 29,
};

static void take_string(struct cursor *body, char *buf, size_t size)
{
	cursor_text(body, cursor_u32(body), buf, size);
}

static int read_tracing_data(struct metadata *metadata, struct cursor *body)
{
	tracepoints_read(&metadata->events, *body);
	return 0;
}

static int read_build_ids(struct metadata *metadata, struct cursor *body)
{
	int result = 0;

	while (!result && body->left >= sizeof(struct perf_event_header)) {
		struct record record = record_at(body->at);

		if (record.header.size < sizeof(record.header) ||
		    !cursor_take(body, record.header.size, 1))
			return -EBADMSG;
		result = metadata_build_id(metadata, &record);
	}
	return result;
}

static int read_hostname(struct metadata *metadata, struct cursor *body)
{
	take_string(body, metadata->recording.host, sizeof(metadata->recording.host));
	return 0;
}

static int read_arch(struct metadata *metadata, struct cursor *body)
{
	char name[16];

	take_string(body, name, sizeof(name));
	metadata->is_x86 = !strcmp(name, "x86_64");
	return 0;
}

static int read_release(struct metadata *metadata, struct cursor *body)
{
	take_string(body, metadata->recording.release, sizeof(metadata->recording.release));
	return 0;
}

/* Only Arm's is a number. */
static int read_cpuid(struct metadata *metadata, struct cursor *body)
{
	char text[32];

	take_string(body, text, sizeof(text));
	if (parse_count(text, &metadata->midr))
		metadata->midr = 0;
	return 0;
}

static int read_event_names(struct metadata *metadata, struct cursor *body)
{
	uint32_t count = cursor_u32(body);
	uint32_t attr_size = cursor_u32(body);

	for (size_t i = 0; i < MIN(count, metadata->events.count); i++) {
		struct recorded_event *event = metadata->events.list[i];
		char name[MAX_EVENT_NAME];
		uint32_t id_count;

		cursor_take(body, attr_size, 1);
		id_count = cursor_u32(body);
		take_string(body, name, sizeof(name));
		if (name[0])
			memcpy(event->name, name, strlen(name) + 1);
		cursor_take(body, id_count, sizeof(uint64_t));
	}
	return 0;
}

static int read_nodes(struct metadata *metadata, struct cursor *body)
{
	uint32_t count = cursor_u32(body);

	if (count > MAX_CPUS)
		return -EBADMSG;
	while (count-- && !body->overrun) {
		uint32_t node = cursor_u32(body);
		char list[4 * MAX_CPUS];
		struct cpu_set cpus;

		cursor_take(body, 2, sizeof(uint64_t)); /* total and free memory */
		take_string(body, list, sizeof(list));
		if (node >= UINT16_MAX || parse_cpu_set(list, &cpus))
			continue;
		for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++)
			if (cpu_set_has(&cpus, cpu))
				metadata->nodes[cpu] = node + 1;
	}
	return 0;
}

static int read_clock(struct metadata *metadata, struct cursor *body)
{
	uint32_t version = cursor_u32(body);
	uint64_t wall, own;

	if (version != 1)
		return 0;
	cursor_u32(body); /* which clock */
	wall = cursor_u64(body);
	own = cursor_u64(body);
	metadata->wall_offset = wall - own ?: 1;
	return 0;
}

static int (*const readers[])(struct metadata *, struct cursor *) = {
	[FEATURE_BUILD_ID] = read_build_ids,
	[FEATURE_HOSTNAME] = read_hostname,
	[FEATURE_EVENT_DESC] = read_event_names,
	[FEATURE_NUMA_TOPOLOGY] = read_nodes,
	[FEATURE_CLOCK_DATA] = read_clock,
	[FEATURE_TRACING_DATA] = read_tracing_data,
	[FEATURE_OSRELEASE] = read_release,
	[FEATURE_CPUID] = read_cpuid,
	[FEATURE_ARCH] = read_arch,
};

bool metadata_wants_feature(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && readers[feature];
}

int metadata_feature(struct metadata *metadata, uint64_t feature, struct cursor body)
{
	int result;

	if (!metadata_wants_feature(feature) || !body.left)
		return 0;
	result = readers[feature](metadata, &body);
	/* Without the build ids the wrong files would be trusted; the rest only adds comfort. */
	if (feature == FEATURE_BUILD_ID)
		return result;
	metadata->garbled |= result || body.overrun;
	return 0;
}
