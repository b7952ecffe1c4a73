// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The optional descriptions that follow a file's data, or precede a pipe's. */
#include "source/perfdata/catalog.h"

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_EVENT_DESC = 12,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_CLOCK_DATA = 29,
};

static void take_string(struct cursor *body, char *buf, size_t size)
{
	cursor_text(body, cursor_u32(body), buf, size);
}

static int read_build_ids(struct catalog *catalog, struct cursor *body)
{
	int result = 0;

	while (!result && body->left >= sizeof(struct perf_event_header)) {
		struct record record = record_at(body->at);

		if (record.header.size < sizeof(record.header) ||
		    !cursor_take(body, record.header.size, 1))
			return -EBADMSG;
		result = catalog_build_id(catalog, &record);
	}
	return result;
}

static int read_hostname(struct catalog *catalog, struct cursor *body)
{
	take_string(body, catalog->recording.host, sizeof(catalog->recording.host));
	return 0;
}

static int read_event_names(struct catalog *catalog, struct cursor *body)
{
	uint32_t count = cursor_u32(body);
	uint32_t attr_size = cursor_u32(body);

	for (size_t i = 0; i < MIN(count, catalog->events.count); i++) {
		struct recorded_event *event = catalog->events.list[i];
		uint32_t id_count;

		cursor_take(body, attr_size, 1);
		id_count = cursor_u32(body);
		take_string(body, event->name, sizeof(event->name));
		cursor_take(body, id_count, sizeof(uint64_t));
	}
	return 0;
}

static int read_nodes(struct catalog *catalog, struct cursor *body)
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
				catalog->nodes[cpu] = node + 1;
	}
	return 0;
}

static int read_clock(struct catalog *catalog, struct cursor *body)
{
	uint32_t version = cursor_u32(body);
	uint64_t wall, own;

	if (version != 1)
		return 0;
	cursor_u32(body); /* which clock */
	wall = cursor_u64(body);
	own = cursor_u64(body);
	catalog->wall_offset = wall - own ?: 1;
	return 0;
}

static int (*const readers[])(struct catalog *, struct cursor *) = {
	[FEATURE_BUILD_ID] = read_build_ids,	 [FEATURE_HOSTNAME] = read_hostname,
	[FEATURE_EVENT_DESC] = read_event_names, [FEATURE_NUMA_TOPOLOGY] = read_nodes,
	[FEATURE_CLOCK_DATA] = read_clock,
};

bool catalog_wants_feature(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && readers[feature];
}

int catalog_feature(struct catalog *catalog, uint64_t feature, struct cursor body)
{
	int result;

	if (!catalog_wants_feature(feature) || !body.left)
		return 0;
	result = readers[feature](catalog, &body);
	return body.overrun ? -EBADMSG : result;
}
